"""Incidents: their records, their alarms and their evidence."""
