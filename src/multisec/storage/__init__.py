"""Files and the database, written so that a power cut, a full disk or damage loses no alarm."""
