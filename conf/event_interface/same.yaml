# The target follows the source's interface and its settings.
name: same
