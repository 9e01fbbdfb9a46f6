"""Study files: the record of what ran. One writer a file, written then renamed, in open formats."""
