CREATE TABLE entries (name TEXT NOT NULL, message TEXT NOT NULL);
