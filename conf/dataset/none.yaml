# No target.
name: none
