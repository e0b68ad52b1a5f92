"""The files of a state folder: history, journal, checklist and status."""
