"""Result folders and sweep plans: the record of what was measured."""
