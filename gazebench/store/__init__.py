"""Result files and the cache: keys, checksums and format versions."""
