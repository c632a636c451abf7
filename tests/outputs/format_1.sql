CREATE TABLE events (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, label TEXT NOT NULL, source TEXT NOT NULL,
    score REAL, hidden INTEGER NOT NULL, detail TEXT NOT NULL
);
CREATE INDEX events_by_time ON events (time);
CREATE TABLE state (id INTEGER PRIMARY KEY CHECK (id = 1), time REAL NOT NULL, snapshot TEXT NOT NULL);
INSERT INTO events VALUES (1, 1798900000.5, 'alarm', 'handgun', 'baño', 0.75, 1, 'covert, intrusion');
INSERT INTO events VALUES (2, 1798900000.75, 'state', 'pending', 'baño', NULL, 0, '');
INSERT INTO state VALUES (1, 1798900000.4,
    '{"state": "pending", "remaining_s": 30.0, "evidence": ["handgun"], "audible": true, "hold_s": 600.0}');
PRAGMA user_version = 1;
