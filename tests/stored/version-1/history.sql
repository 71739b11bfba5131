PRAGMA application_id = 1717920870;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, line TEXT NOT NULL);
INSERT INTO "events" VALUES(1,'{"file":"synthetic.flac","best":"outer_race","verdict":"outer_race","confidence":0.9998,"reason":"outer race: peaks at 107.3 Hz (3.578 × shaft speed) and 3 harmonics, 23 dB above the floor","machine":null,"time":null,"probabilities":{"healthy":0.0001,"inner_race":0.0001,"outer_race":0.9998},"evidence":{"text":"outer race: peaks at 107.3 Hz (3.578 × shaft speed) and 3 harmonics, 23 dB above the floor","supports":true,"velocity_zone":null,"measurements":{"seconds":0.6666666666666666,"rpm":1800.0,"combs":{"outer_race":{"frequency_hz":107.325918,"order":3.5775306000000002,"harmonics":[1,2,3,4],"level_db":23.082874298095703,"strength":2.9450740454803253},"inner_race":{"frequency_hz":164.570967,"order":5.4856989,"harmonics":[],"level_db":6.543642997741699,"strength":0.012440575105927639},"ball":{"frequency_hz":147.75255,"order":4.925085,"harmonics":[],"level_db":5.2727484703063965,"strength":0.004534072387699395},"cage":{"frequency_hz":11.662224,"order":0.3887408,"harmonics":[],"level_db":1.4529489278793335,"strength":0.003314173432309994}},"other_comb":null,"irregular_impacts":0.0,"crest_db":9.059158325195312,"change_db":2.551642417907715,"velocity_rms_mm_s":null}},"warnings":[],"id":1,"logged":"2027-01-04T12:20:45.477437Z","changed":true,"status":{"machine":"machine","state":"alarm","fault":"outer_race","reason":"a fault in the latest recording","since":"2027-01-04T12:20:45.477437Z"},"event":"recording","model":"9a2f814750fd"}');
CREATE TABLE files (
    name BLOB PRIMARY KEY, size, modified_ns, changed_ns, tail, digest, row, setup, machine, finding
) WITHOUT ROWID;
INSERT INTO "files" VALUES(X'73796E7468657469632E666C6163',13460,1799065222423136879,1799065241849873866,'eaafc6778a5ea239','2aa381914edfc16cec2e31c06bdbaf1b2d1e62e362ea9a271468ffdfc699c5fc',NULL,NULL,'machine','outer_race');
CREATE TABLE machines (name TEXT PRIMARY KEY, standing TEXT NOT NULL);
INSERT INTO "machines" VALUES('machine','{"machine":"machine","condition":{"state":"alarm","fault":"outer_race","reason":"a fault in the latest recording","recent":["outer_race"],"healthy_run":0},"since":"2027-01-04T12:20:45.477437Z","heard":"2027-01-04T12:20:45.477437Z","latest":null}');
CREATE TABLE readers (name TEXT PRIMARY KEY, event INTEGER NOT NULL);
INSERT INTO "readers" VALUES('standard output',1);
CREATE VIEW verdicts AS SELECT id,
    json_extract(line, '$.logged') AS logged, json_extract(line, '$.time') AS time,
    json_extract(line, '$.status.machine') AS machine, json_extract(line, '$.file') AS file,
    json_extract(line, '$.verdict') AS verdict, json_extract(line, '$.confidence') AS confidence,
    json_extract(line, '$.reason') AS reason, json_extract(line, '$.status.state') AS state,
    json_extract(line, '$.model') AS model
    FROM events WHERE json_extract(line, '$.event') = 'recording';
CREATE INDEX files_by_digest ON files (digest, modified_ns);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',1);
COMMIT;
