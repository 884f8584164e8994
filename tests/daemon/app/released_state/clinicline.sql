BEGIN TRANSACTION;
CREATE TABLE actions (
	"key" TEXT NOT NULL,
	call_id VARCHAR(32) NOT NULL,
	kind TEXT NOT NULL,
	"after" TEXT,
	state TEXT NOT NULL,
	created_at DATETIME NOT NULL,
	finished_at DATETIME,
	arguments JSON NOT NULL,
	result JSON NOT NULL,
	PRIMARY KEY ("key")
);
INSERT INTO "actions" VALUES('8f56b7b3709b-book-1.1','8f56b7b3709b','book',NULL,'done','2026-12-31 11:07:01.203323','2026-12-31 11:07:01.282459','[{"patient_id": "demo-james", "providers": ["miller", "okafor", "chen", "patel"], "visit_type": "office", "now": "2027-03-01T09:00:00", "first_day": "2027-03-02", "last_day": "2027-03-02", "earliest": "00:00:00", "latest": "23:59:59.999999", "near": "15:00:00", "refused": [], "replaces": "", "but_not": [], "replaced_start": null}, {"provider": "miller", "start": "2027-03-02T15:00:00", "end": "2027-03-02T15:15:00", "visit_type": "office", "references": []}, "My knee"]','{"write": "done"}');
INSERT INTO "actions" VALUES('48967ef35871-cancel-1.1','48967ef35871','cancel',NULL,'pending','2026-12-31 11:07:01.888054',NULL,'[{"id": "8f56b7b3709b-book-1.1", "patient_id": "demo-james", "slot": {"provider": "miller", "start": "2027-03-02T15:00:00", "end": "2027-03-02T15:15:00", "visit_type": "office", "references": []}}]','{}');
INSERT INTO "actions" VALUES('921319c92ffb-book-1.1','921319c92ffb','book',NULL,'pending','2026-12-31 11:07:02.914910',NULL,'[{"patient_id": "demo-ruth", "providers": ["miller", "okafor", "chen", "patel"], "visit_type": "office", "now": "2027-03-01T09:00:00", "first_day": "2027-03-04", "last_day": "2027-03-04", "earliest": "00:00:00", "latest": "23:59:59.999999", "near": "10:00:00", "refused": [], "replaces": "", "but_not": [], "replaced_start": null}, {"provider": "miller", "start": "2027-03-04T10:00:00", "end": "2027-03-04T10:15:00", "visit_type": "office", "references": []}, "My knee"]','{}');
INSERT INTO "actions" VALUES('921319c92ffb-notify-to-1aa7dc7948','921319c92ffb','notify','921319c92ffb-book-1.1','pending','2026-12-31 11:07:03.025498',NULL,'{"patient_id": "demo-ruth", "to": "Maria Alvarez", "text": "Maple Street Clinic: Ruth has a visit on Thursday, March 4th, at 10 AM. Please call us with any questions."}','{}');
INSERT INTO "actions" VALUES('419d77519a7b-pharmacy-1.1','419d77519a7b','pharmacy',NULL,'pending','2026-12-31 11:07:04.678512',NULL,'{"patient_id": "demo-ruth", "patient": "Ruth Alvarez", "birth_date": "1948-03-14", "medication": "metformin", "pharmacy": "Fairbrook Pharmacy", "delivery": null, "comment": null, "approved_by": "joy", "replaces": null}','{"sent": "later", "channel": "webhook"}');
INSERT INTO "actions" VALUES('f652cb686c03-escalate-of-a84b4e7f08','f652cb686c03','escalate',NULL,'pending','2026-12-31 11:07:04.965066',NULL,'{"item": "aa70fc52cbe5", "channel": "sms", "to": "202-555-0170", "text": "Maple Street Clinic: an emergency item is waiting in the console. http://127.0.0.1:8080"}','{"sent": "later", "channel": ""}');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0008');
CREATE TABLE alerts (
	id VARCHAR(32) NOT NULL,
	call_id VARCHAR(32) NOT NULL,
	kind TEXT NOT NULL,
	reason TEXT NOT NULL,
	raised_at DATETIME NOT NULL,
	caller TEXT NOT NULL,
	rule TEXT,
	words TEXT NOT NULL,
	details JSON NOT NULL,
	delivered_at DATETIME,
	acknowledged_at DATETIME,
	acknowledged_by TEXT,
	PRIMARY KEY (id)
);
INSERT INTO "alerts" VALUES('aa70fc52cbe5','f652cb686c03','emergency','heard','2026-12-31 11:07:04.750523','','chest_pain','I have crushing chest pain','{}',NULL,NULL,NULL);
CREATE TABLE appointments (
	id TEXT NOT NULL,
	patient_id TEXT NOT NULL,
	starts_at DATETIME NOT NULL,
	ends_at DATETIME NOT NULL,
	provider TEXT DEFAULT '' NOT NULL,
	visit_type TEXT DEFAULT '' NOT NULL,
	reason TEXT DEFAULT '' NOT NULL,
	cancelled_by TEXT,
	PRIMARY KEY (id)
);
INSERT INTO "appointments" VALUES('8f56b7b3709b-book-1.1','demo-james','2027-03-02 15:00:00.000000','2027-03-02 15:15:00.000000','miller','office','My knee',NULL);
CREATE TABLE audit (
	id INTEGER NOT NULL,
	at DATETIME NOT NULL,
	who TEXT DEFAULT '' NOT NULL,
	did TEXT DEFAULT '' NOT NULL,
	subject TEXT DEFAULT '' NOT NULL,
	detail TEXT DEFAULT '' NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES(1,'2026-12-31 11:07:04.319969','joy','logged in','','testclient');
INSERT INTO "audit" VALUES(2,'2026-12-31 11:07:04.573523','joy','saw the queue','','419d77519a7b 48967ef35871 921319c92ffb');
INSERT INTO "audit" VALUES(3,'2026-12-31 11:07:04.679655','joy','approved','419d77519a7b-1','');
INSERT INTO "audit" VALUES(4,'2026-12-31 11:07:04.979751','clinicline','escalated','aa70fc52cbe5','');
CREATE TABLE call_index (
	call_id VARCHAR(32) NOT NULL,
	started_at DATETIME NOT NULL,
	unread INTEGER NOT NULL,
	patient_id TEXT,
	patient TEXT,
	caution TEXT,
	words TEXT NOT NULL, node TEXT,
	PRIMARY KEY (call_id)
);
INSERT INTO "call_index" VALUES('8f56b7b3709b','2026-12-31 11:06:59.695833',0,'demo-james','James Carter','','8f56b7b3709b demo-james james carter i''d like to book a visit james carter july 2nd, 1961 yes my knee tuesday at 3 pm yes',NULL);
INSERT INTO "call_index" VALUES('48967ef35871','2026-12-31 11:07:01.392707',0,'demo-james','James Carter','','48967ef35871 completed demo-james james carter cancel my appointment please james carter july 2nd, 1961 yes yes',NULL);
INSERT INTO "call_index" VALUES('921319c92ffb','2026-12-31 11:07:02.250058',0,'demo-ruth','Ruth Alvarez','','921319c92ffb completed demo-ruth ruth alvarez i''d like to book a visit ruth alvarez march 14th, 1948 yes my knee thursday at 10 am yes',NULL);
INSERT INTO "call_index" VALUES('419d77519a7b','2026-12-31 11:07:03.433904',2,'demo-ruth','Ruth Alvarez','','419d77519a7b completed demo-ruth ruth alvarez i need a refill of metformin ruth alvarez march 14th, 1948 yes yes',NULL);
INSERT INTO "call_index" VALUES('f652cb686c03','2026-12-31 11:07:04.728046',2,NULL,NULL,'','f652cb686c03 emergency_transfer chest_pain i have crushing chest pain',NULL);
CREATE TABLE calls (
	id VARCHAR(32) NOT NULL,
	revision INTEGER NOT NULL,
	caller TEXT NOT NULL,
	started_at DATETIME NOT NULL,
	ended_at DATETIME,
	outcome TEXT,
	transfer TEXT,
	rule TEXT,
	config_digest TEXT NOT NULL,
	events JSON NOT NULL,
	transcript JSON NOT NULL, state JSON, config_version INTEGER, direction TEXT DEFAULT 'in' NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "calls" VALUES('8f56b7b3709b',7,'','2026-12-31 11:06:59.695833',NULL,NULL,NULL,NULL,'fcbf3906c7a832a6','[{"at": 0.352, "type": "intent", "intent": "book", "confidence": 0.92}, {"at": 1.054, "type": "verified", "patient_id": "demo-james"}, {"at": 1.338, "type": "offered", "start": "2027-03-02T15:00:00", "provider": "miller"}, {"at": 1.609, "type": "booked", "visit_type": "office", "patient_id": "demo-james", "start": "2027-03-02T15:00:00", "provider": "miller", "reason": "My knee"}]','[{"at": 0.0, "speaker": "agent", "text": "Thank you for calling Maple Street Clinic. I am an automated assistant. No audio is recorded. In an emergency, dial 911. \u00a1Para espa\u00f1ol, oprima nueve! How can I help?", "until": null, "wait_ms": null}, {"at": 0.0, "speaker": "caller", "text": "I''d like to book a visit", "until": 0.0, "wait_ms": null}, {"at": 0.352, "speaker": "agent", "text": "What is your first and last name?", "until": null, "wait_ms": null}, {"at": 0.758, "speaker": "caller", "text": "James Carter", "until": 0.758, "wait_ms": null}, {"at": 0.784, "speaker": "agent", "text": "What is your date of birth?", "until": null, "wait_ms": null}, {"at": 0.859, "speaker": "caller", "text": "July 2nd, 1961", "until": 0.859, "wait_ms": null}, {"at": 0.909, "speaker": "agent", "text": "I have James Carter. Born July 2nd, 1961. Is that right?", "until": null, "wait_ms": null}, {"at": 1.013, "speaker": "caller", "text": "Yes", "until": 1.013, "wait_ms": null}, {"at": 1.054, "speaker": "agent", "text": "What is the visit for?", "until": null, "wait_ms": null}, {"at": 1.149, "speaker": "caller", "text": "My knee", "until": 1.149, "wait_ms": null}, {"at": 1.194, "speaker": "agent", "text": "What day would you like to come in?", "until": null, "wait_ms": null}, {"at": 1.28, "speaker": "caller", "text": "Tuesday at 3 pm", "until": 1.28, "wait_ms": null}, {"at": 1.338, "speaker": "agent", "text": "I have Tuesday, March 2nd, at 3 PM with Dr. Miller. Shall I book it?", "until": null, "wait_ms": null}, {"at": 1.475, "speaker": "caller", "text": "Yes", "until": 1.475, "wait_ms": null}, {"at": 1.609, "speaker": "agent", "text": "You are booked. It is Tuesday, March 2nd, at 3 PM with Dr. Miller. Is there anything else?", "until": null, "wait_ms": null}]','{"identity": {"status": "verified", "patient_id": "demo-james", "patient": "James Carter", "patient_is_callers": null, "caller_id": "", "fields": {"name": {"value": "James Carter", "confidence": 1.0, "line": 2, "confirmed": true}, "birth_date": {"value": "1961-07-02", "confidence": 1.0, "line": 3, "confirmed": true}}}, "asking": "anything_else", "asking_about": "anything_else", "open": [], "finished": [{"flow": "book", "words": "I''d like to book a visit", "fields": {"reason": {"value": "My knee", "confidence": 1.0, "line": 5, "confirmed": true}, "date": {"value": "2027-03-02", "confidence": 1.0, "line": 6, "confirmed": true}, "time": {"value": "15:00", "confidence": 1.0, "line": 6, "confirmed": true}, "slot": {"value": "2027-03-02T15:00:00", "confidence": 1, "line": 7, "confirmed": true}}}], "done": ["booked Tuesday, March 2nd, at 3 PM with Dr. Miller"], "promised": [], "symptoms": [], "doses": {}, "flags": [], "unsettled": {}, "last_reply": {"sentences": 3, "heard": 3}, "cloud": {"requests": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0}, "care_call": null, "as_of": "2027-03-01T09:00:00+00:00"}',NULL,'in');
INSERT INTO "calls" VALUES('48967ef35871',6,'','2026-12-31 11:07:01.392707','2026-12-31 11:07:02.015384','completed',NULL,NULL,'fcbf3906c7a832a6','[{"at": 0.031, "type": "intent", "intent": "cancel", "confidence": 1.0}, {"at": 0.421, "type": "verified", "patient_id": "demo-james"}, {"at": 0.499, "type": "request", "flow": "cancel", "to": "staff", "reason": "write_unknown"}]','[{"at": 0.0, "speaker": "agent", "text": "Thank you for calling Maple Street Clinic. I am an automated assistant. No audio is recorded. In an emergency, dial 911. \u00a1Para espa\u00f1ol, oprima nueve! How can I help?", "until": null, "wait_ms": null}, {"at": 0.0, "speaker": "caller", "text": "Cancel my appointment please", "until": 0.0, "wait_ms": null}, {"at": 0.031, "speaker": "agent", "text": "What is your first and last name?", "until": null, "wait_ms": null}, {"at": 0.187, "speaker": "caller", "text": "James Carter", "until": 0.187, "wait_ms": null}, {"at": 0.223, "speaker": "agent", "text": "What is your date of birth?", "until": null, "wait_ms": null}, {"at": 0.299, "speaker": "caller", "text": "July 2nd, 1961", "until": 0.299, "wait_ms": null}, {"at": 0.333, "speaker": "agent", "text": "I have James Carter. Born July 2nd, 1961. Is that right?", "until": null, "wait_ms": null}, {"at": 0.387, "speaker": "caller", "text": "Yes", "until": 0.387, "wait_ms": null}, {"at": 0.421, "speaker": "agent", "text": "Your visit is Tuesday, March 2nd, at 3 PM with Dr. Miller. Shall I cancel it?", "until": null, "wait_ms": null}, {"at": 0.482, "speaker": "caller", "text": "Yes", "until": 0.482, "wait_ms": null}, {"at": 0.499, "speaker": "agent", "text": "I could not confirm that in the schedule. I have asked our staff to check it and call you. Is there anything else?", "until": null, "wait_ms": null}]','{"identity": {"status": "verified", "patient_id": "demo-james", "patient": "James Carter", "patient_is_callers": null, "caller_id": "", "fields": {"name": {"value": "James Carter", "confidence": 1.0, "line": 2, "confirmed": true}, "birth_date": {"value": "1961-07-02", "confidence": 1.0, "line": 3, "confirmed": true}}}, "asking": "anything_else", "asking_about": "anything_else", "open": [], "finished": [{"flow": "cancel", "words": "Cancel my appointment please", "fields": {"appointment": {"value": "2027-03-02T15:00:00", "confidence": 1, "line": 0, "confirmed": true}}}], "done": [], "promised": ["asked the staff to follow up: cancel a visit"], "symptoms": [], "doses": {}, "flags": [], "unsettled": {"48967ef35871-cancel-1.1": {"kind": "cancel", "arguments": [{"id": "8f56b7b3709b-book-1.1", "patient_id": "demo-james", "slot": {"provider": "miller", "start": "2027-03-02T15:00:00", "end": "2027-03-02T15:15:00", "visit_type": "office", "references": []}}]}}, "last_reply": {"sentences": 3, "heard": 3}, "cloud": {"requests": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0}, "care_call": null, "as_of": "2027-03-01T09:00:00+00:00"}',NULL,'in');
INSERT INTO "calls" VALUES('921319c92ffb',8,'','2026-12-31 11:07:02.250058','2026-12-31 11:07:03.123085','completed',NULL,NULL,'fcbf3906c7a832a6','[{"at": 0.027, "type": "intent", "intent": "book", "confidence": 0.92}, {"at": 0.312, "type": "verified", "patient_id": "demo-ruth"}, {"at": 0.51, "type": "offered", "start": "2027-03-04T10:00:00", "provider": "miller"}, {"at": 0.687, "type": "request", "flow": "book", "to": "staff", "reason": "write_unknown"}]','[{"at": 0.0, "speaker": "agent", "text": "Thank you for calling Maple Street Clinic. I am an automated assistant. No audio is recorded. In an emergency, dial 911. \u00a1Para espa\u00f1ol, oprima nueve! How can I help?", "until": null, "wait_ms": null}, {"at": 0.0, "speaker": "caller", "text": "I''d like to book a visit", "until": 0.0, "wait_ms": null}, {"at": 0.027, "speaker": "agent", "text": "What is your first and last name?", "until": null, "wait_ms": null}, {"at": 0.085, "speaker": "caller", "text": "Ruth Alvarez", "until": 0.085, "wait_ms": null}, {"at": 0.108, "speaker": "agent", "text": "What is your date of birth?", "until": null, "wait_ms": null}, {"at": 0.168, "speaker": "caller", "text": "March 14th, 1948", "until": 0.168, "wait_ms": null}, {"at": 0.236, "speaker": "agent", "text": "I have Ruth Alvarez. Born March 14th, 1948. Is that right?", "until": null, "wait_ms": null}, {"at": 0.292, "speaker": "caller", "text": "Yes", "until": 0.292, "wait_ms": null}, {"at": 0.312, "speaker": "agent", "text": "What is the visit for?", "until": null, "wait_ms": null}, {"at": 0.367, "speaker": "caller", "text": "My knee", "until": 0.367, "wait_ms": null}, {"at": 0.392, "speaker": "agent", "text": "What day would you like to come in?", "until": null, "wait_ms": null}, {"at": 0.464, "speaker": "caller", "text": "Thursday at 10 am", "until": 0.464, "wait_ms": null}, {"at": 0.51, "speaker": "agent", "text": "I have Thursday, March 4th, at 10 AM with Dr. Miller. Shall I book it?", "until": null, "wait_ms": null}, {"at": 0.623, "speaker": "caller", "text": "Yes", "until": 0.623, "wait_ms": null}, {"at": 0.687, "speaker": "agent", "text": "I could not confirm that in the schedule. I have asked our staff to check it and call you. Is there anything else?", "until": null, "wait_ms": null}]','{"identity": {"status": "verified", "patient_id": "demo-ruth", "patient": "Ruth Alvarez", "patient_is_callers": null, "caller_id": "", "fields": {"name": {"value": "Ruth Alvarez", "confidence": 1.0, "line": 2, "confirmed": true}, "birth_date": {"value": "1948-03-14", "confidence": 1.0, "line": 3, "confirmed": true}}}, "asking": "anything_else", "asking_about": "anything_else", "open": [], "finished": [{"flow": "book", "words": "I''d like to book a visit", "fields": {"reason": {"value": "My knee", "confidence": 1.0, "line": 5, "confirmed": false}, "date": {"value": "2027-03-04", "confidence": 1.0, "line": 6, "confirmed": false}, "time": {"value": "10:00", "confidence": 1.0, "line": 6, "confirmed": false}, "slot": {"value": "2027-03-04T10:00:00", "confidence": 1, "line": 7, "confirmed": true}}}], "done": [], "promised": ["asked the staff to follow up: book a visit"], "symptoms": [], "doses": {}, "flags": [], "unsettled": {"921319c92ffb-book-1.1": {"kind": "book", "arguments": [{"patient_id": "demo-ruth", "providers": ["miller", "okafor", "chen", "patel"], "visit_type": "office", "now": "2027-03-01T09:00:00", "first_day": "2027-03-04", "last_day": "2027-03-04", "earliest": "00:00:00", "latest": "23:59:59.999999", "near": "10:00:00", "refused": [], "replaces": "", "but_not": [], "replaced_start": null}, {"provider": "miller", "start": "2027-03-04T10:00:00", "end": "2027-03-04T10:15:00", "visit_type": "office", "references": []}, "My knee"]}}, "last_reply": {"sentences": 3, "heard": 3}, "cloud": {"requests": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0}, "care_call": null, "as_of": "2027-03-01T09:00:00+00:00"}',NULL,'in');
INSERT INTO "calls" VALUES('419d77519a7b',6,'','2026-12-31 11:07:03.433904','2026-12-31 11:07:03.956027','completed',NULL,NULL,'fcbf3906c7a832a6','[{"at": 0.04, "type": "intent", "intent": "refill", "confidence": 1.0}, {"at": 0.331, "type": "verified", "patient_id": "demo-ruth"}, {"at": 0.429, "type": "request", "flow": "refill", "to": "nurse", "reason": "refill"}]','[{"at": 0.0, "speaker": "agent", "text": "Thank you for calling Maple Street Clinic. I am an automated assistant. No audio is recorded. In an emergency, dial 911. \u00a1Para espa\u00f1ol, oprima nueve! How can I help?", "until": null, "wait_ms": null}, {"at": 0.0, "speaker": "caller", "text": "I need a refill of metformin", "until": 0.0, "wait_ms": null}, {"at": 0.04, "speaker": "agent", "text": "What is your first and last name?", "until": null, "wait_ms": null}, {"at": 0.18, "speaker": "caller", "text": "Ruth Alvarez", "until": 0.18, "wait_ms": null}, {"at": 0.205, "speaker": "agent", "text": "What is your date of birth?", "until": null, "wait_ms": null}, {"at": 0.256, "speaker": "caller", "text": "March 14th, 1948", "until": 0.256, "wait_ms": null}, {"at": 0.279, "speaker": "agent", "text": "I have Ruth Alvarez. Born March 14th, 1948. Is that right?", "until": null, "wait_ms": null}, {"at": 0.317, "speaker": "caller", "text": "Yes", "until": 0.317, "wait_ms": null}, {"at": 0.331, "speaker": "agent", "text": "You need a refill of metformin. Is that right?", "until": null, "wait_ms": null}, {"at": 0.405, "speaker": "caller", "text": "Yes", "until": 0.405, "wait_ms": null}, {"at": 0.429, "speaker": "agent", "text": "I have sent your request to the nurse, who will review it. Please allow two working days. Is there anything else?", "until": null, "wait_ms": null}]','{"identity": {"status": "verified", "patient_id": "demo-ruth", "patient": "Ruth Alvarez", "patient_is_callers": null, "caller_id": "", "fields": {"name": {"value": "Ruth Alvarez", "confidence": 1.0, "line": 2, "confirmed": true}, "birth_date": {"value": "1948-03-14", "confidence": 1.0, "line": 3, "confirmed": true}}}, "asking": "anything_else", "asking_about": "anything_else", "open": [], "finished": [{"flow": "refill", "words": "I need a refill of metformin", "fields": {"medication": {"value": "metformin", "confidence": 0.7, "line": 4, "confirmed": true}}}], "done": [], "promised": ["asked the nurse to follow up: get a refill"], "symptoms": [], "doses": {}, "flags": [], "unsettled": {}, "last_reply": {"sentences": 3, "heard": 3}, "cloud": {"requests": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0}, "care_call": null, "as_of": "2027-03-01T09:00:00+00:00"}',NULL,'in');
INSERT INTO "calls" VALUES('f652cb686c03',1,'','2026-12-31 11:07:04.728046','2026-12-31 11:07:04.750826','emergency_transfer',NULL,'chest_pain','fcbf3906c7a832a6','[{"at": 0.023, "type": "emergency", "rule": "chest_pain", "evidence": "chest pain"}, {"at": 0.023, "type": "handoff", "who": {"patient": null, "patient_id": null, "birth_date": null, "caller": null, "number": "", "verified": false}, "wants": ["I have crushing chest pain"], "done": [], "promised": [], "fields": {}, "reason": "emergency", "flags": []}]','[{"at": 0.0, "speaker": "agent", "text": "Thank you for calling Maple Street Clinic. I am an automated assistant. No audio is recorded. In an emergency, dial 911. \u00a1Para espa\u00f1ol, oprima nueve! How can I help?", "until": null, "wait_ms": null}, {"at": 0.0, "speaker": "caller", "text": "I have crushing chest pain", "until": 0.0, "wait_ms": null}, {"at": 0.023, "speaker": "agent", "text": "Hang up and call 911 now. If you stay on the line, I am ringing a nurse.", "until": null, "wait_ms": null}]','{"identity": {"status": "unknown", "patient_id": null, "patient": null, "patient_is_callers": null, "caller_id": "", "fields": {}}, "asking": "intent", "asking_about": "intent", "open": [], "finished": [], "done": [], "promised": [], "symptoms": [], "doses": {}, "flags": [], "unsettled": {}, "last_reply": {"sentences": 1, "heard": 1}, "cloud": {"requests": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0}, "care_call": null, "as_of": "2027-03-01T09:00:00+00:00"}',NULL,'in');
CREATE TABLE care_calls (
	id VARCHAR(32) NOT NULL,
	patient_id TEXT NOT NULL,
	purpose TEXT DEFAULT '' NOT NULL,
	visit TEXT DEFAULT '' NOT NULL,
	asked_by TEXT DEFAULT '' NOT NULL,
	opening TEXT DEFAULT '' NOT NULL,
	result TEXT DEFAULT '' NOT NULL,
	number TEXT NOT NULL,
	state TEXT NOT NULL,
	attempt INTEGER NOT NULL,
	due_at DATETIME NOT NULL,
	placed_at DATETIME,
	seconds INTEGER DEFAULT '0' NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE chart_writes (
	id VARCHAR(32) NOT NULL,
	call_id VARCHAR(32) NOT NULL,
	patient_id TEXT NOT NULL,
	at DATETIME NOT NULL,
	entry TEXT DEFAULT '' NOT NULL,
	way TEXT DEFAULT '' NOT NULL,
	outcome TEXT DEFAULT '' NOT NULL,
	why TEXT DEFAULT '' NOT NULL,
	record_id TEXT DEFAULT '' NOT NULL,
	approved_by TEXT DEFAULT '' NOT NULL,
	fields JSON NOT NULL,
	picture BLOB,
	PRIMARY KEY (id)
);
CREATE TABLE complex_months (
	patient_id TEXT NOT NULL,
	month DATE NOT NULL,
	practitioner TEXT DEFAULT '' NOT NULL,
	marked_by TEXT DEFAULT '' NOT NULL,
	PRIMARY KEY (patient_id, month)
);
CREATE TABLE contacts (
	patient_id TEXT NOT NULL,
	given_name TEXT DEFAULT '' NOT NULL,
	family_name TEXT DEFAULT '' NOT NULL,
	relation TEXT DEFAULT '' NOT NULL
, phone TEXT DEFAULT '' NOT NULL, email TEXT DEFAULT '' NOT NULL, may_notify BOOLEAN DEFAULT 0 NOT NULL);
INSERT INTO "contacts" VALUES('demo-ruth','Maria','Alvarez','daughter','2025550160','maria.alvarez@example.com',1);
INSERT INTO "contacts" VALUES('demo-robert','Anna','Kowalski','wife','2025550161','',1);
INSERT INTO "contacts" VALUES('demo-oliver','Priya','Sharma','mother','','',0);
INSERT INTO "contacts" VALUES('demo-mia','Marcus','Johnson','parent','','',0);
INSERT INTO "contacts" VALUES('demo-mia','Tasha','Johnson','parent','','',0);
INSERT INTO "contacts" VALUES('demo-ethan','David','Goldberg','father','','',0);
INSERT INTO "contacts" VALUES('demo-dorothy','Paul','Fletcher','son','','',0);
CREATE TABLE corrections (
	id VARCHAR(32) NOT NULL,
	call_id VARCHAR(32) NOT NULL,
	at DATETIME NOT NULL,
	passed BOOLEAN NOT NULL,
	code TEXT DEFAULT '' NOT NULL,
	who TEXT DEFAULT '' NOT NULL,
	note TEXT DEFAULT '' NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE credentials (
	digest VARCHAR(64) NOT NULL,
	user TEXT NOT NULL,
	kind TEXT NOT NULL,
	used_at DATETIME NOT NULL,
	PRIMARY KEY (digest)
);
CREATE TABLE deliveries (
	"key" TEXT NOT NULL,
	channel TEXT NOT NULL,
	state TEXT NOT NULL,
	at DATETIME NOT NULL,
	answered_at DATETIME,
	PRIMARY KEY ("key", channel)
);
INSERT INTO "deliveries" VALUES('f652cb686c03-escalate-of-a84b4e7f08','sms','later','2026-12-31 11:07:10.565246',NULL);
CREATE TABLE dials (
	id VARCHAR(32) NOT NULL,
	patient_id TEXT,
	task TEXT DEFAULT '' NOT NULL,
	"to" TEXT DEFAULT '' NOT NULL,
	number TEXT DEFAULT '' NOT NULL,
	requested_by TEXT DEFAULT '' NOT NULL,
	inputs JSON NOT NULL,
	for_call VARCHAR(32),
	state TEXT NOT NULL,
	created_at DATETIME NOT NULL,
	changed_at DATETIME NOT NULL,
	due_at DATETIME NOT NULL,
	current_call VARCHAR(32),
	calls JSON NOT NULL,
	result JSON,
	PRIMARY KEY (id)
);
CREATE TABLE enrolments (
	patient_id TEXT NOT NULL,
	status TEXT DEFAULT '' NOT NULL,
	why TEXT DEFAULT '' NOT NULL,
	number TEXT DEFAULT '' NOT NULL,
	template TEXT DEFAULT '' NOT NULL,
	practitioner TEXT DEFAULT '' NOT NULL,
	changed_by TEXT DEFAULT '' NOT NULL,
	every_days INTEGER NOT NULL,
	conditions JSON NOT NULL,
	enrolled_on DATE NOT NULL,
	ended_on DATE,
	consent_on DATE,
	care_plan_on DATE,
	PRIMARY KEY (patient_id)
);
CREATE TABLE erased (
	call_id VARCHAR(32) NOT NULL,
	PRIMARY KEY (call_id)
);
CREATE TABLE facts (
	id VARCHAR(64) NOT NULL,
	call_id VARCHAR(32) NOT NULL,
	patient_id TEXT NOT NULL,
	time DATETIME NOT NULL,
	heard_at DATETIME NOT NULL,
	text TEXT DEFAULT '' NOT NULL,
	terms TEXT DEFAULT '' NOT NULL,
	told_by TEXT DEFAULT '' NOT NULL,
	retracted_by TEXT DEFAULT '' NOT NULL,
	is_private BOOLEAN NOT NULL,
	evidence JSON NOT NULL,
	vector BLOB NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "facts" VALUES('48967ef35871-9d37e282df','48967ef35871','demo-james','2027-03-01 09:00:00.000000','2026-12-31 11:07:01.392000','Cancel my appointment please','cancel appointment pleas','patient','',0,'[{"at": 0.0, "speaker": "caller", "text": "Cancel my appointment please", "until": 0.0, "wait_ms": null}]',X'F50C190BF3C329F914FCC8FFF1FDAF03FF210C2DE730F4320C21ECE8E4F5160719D914F8CCF51E1A1F13F0E60CF8DC003127E0C4C408F7F91A16EE0FE0FBC644DC4B0CDF3414EEE12F0B191624F11D37E4D522F507EB2007FACA3023171F1BFBE9FACC2F02EDD90FCBEBD2FB09F8F6EB2AFFD1352B3B27E5F31BF5D909F61500DECD1ED82FFFFDFC02FD150216D1AE1C3633011D0FE5F004E825F3E22B06E7030903F7FFFB05FAE92501E81543E810FE11ECDEEFE9FEEDF818FBE1EE1F0C01D4BFC6DCDCF4FF14352010FA0E04150B0407FCF5FE2210DD2FF618B3F1F918ED00020EE4EF09FF2A141105222541E9161C2910C707CC000EF1E9F915F913F5F6FDC8081A1C0B0AE4F217EDFA0230192E05E9F7A919151905E001F7FDF2FBF2EE091B281B0439F9E013D0FF2EFE0FED17EC26FD120FBF060C0BDA4402FAF81A1E0008F43BFA1D81C740FDFF150B0512FC15092E07F4D3ECF3D60B130C4104E7FE00FCF0C49DF0FE0722F7002131EDF12AFA0B35EFF93108F2171AE2C429FBD8D9D7E732181EF61748E62625FCEDF824FEE80E07B43A2FFFFAE6F7030F0CCAB9D6E404E94ECEC620FF22FDE21BCA07FED6DB5102EAF8392117FE34122260F61D855D1A3BC7EAF522E220E462022D0A3EEC03D4E801E106F217FFF5E0EBE72FEF070C2FFDC9352608E9F8E4E1FBD11506F5D624E61C2304DED0E90D2900F417CE253619DB1E03021CF908D3F14DEF0FC7E2CD0048AE07B9D0E1F30811EBFA0B36F9FCDCF6194F33F1110734EFEF12300A4FFBF7DB0ABF4AEDFA1A4AE9E0CAECD6DCFF001B12E5CFE5D7CA3511D5FDDB38FFE8FBFBD3100DEEC4E31E04120E18F6C69415E3DE14E5E626E33234F1EFFD1532F7F428C8EFD6F9EA13EF6B3506F02F0F0CBA48D20C0FFDC815FB03CF31EDEA41DE070ACE2B12C8E3C310F3FAE10B27F7DC20FE12E1FBED1DEA11252327ECD8CF04CE143502F8EBE70BDA0C0517110FF381D30620FE27050EDDCAEEFC41F7F0145BFC02D304F55C23F92C070D11F5FBEE2F063103F5F016F13B3FF5F73CF4AE0202ECD2D5332521E8D5F0DDD71FD00FCF00');
INSERT INTO "facts" VALUES('921319c92ffb-9d37e282df','921319c92ffb','demo-ruth','2027-03-01 09:00:00.000000','2026-12-31 11:07:02.250000','I''d like to book a visit','lik book visit','patient','',0,'[{"at": 0.0, "speaker": "caller", "text": "I''d like to book a visit", "until": 0.0, "wait_ms": null}]',X'0DEC0A3BC1F8FFE3011CE20BE6110DD819183A1CEF21091AF002ECF000F2ED1BD7F52F1232B82D22170B3011F304E60C2A41251C15D02015E2D7CCF6FBEBCF1CEA15DD4534AED3EC03FA19A6FEEA14E4F9F022FF080421020F202A26CFE4D1200AF80B65231F21FFCF02EE02F9F8C50A2513F3EE1D177FE511040DF8E5BD18000F2D0AFC3C09F4D7DDF638052602EA47F209F0D2F6C30F360B0DF0E93F1607F4BAB52E14EDFD07F4ADE4FE18EC3F4A031016C7C48CEBEAF70AF52BF13631F605CDB6D4E81AA0CCFE15EED00002030C1F10FE043E1F2D13C4D2DACE1441EE050034B41105E9F6F8255106A51F392101FE30FDED29B91DE5F912F613FBB2FA0AF1AE34E12E330BD7232DE3570E2221EB411808FF18E7E5021D0ED7210ACD10E044D7CFF41CF016C3E8DBFB19FF58E4F50BE913FD1021FBF8D3FDE6E3E819CD0F00F6F52E0505CC243C0A43E7F2F2EF071418F2DF35DAE929DD06220F0211E0D859F5ED00BFD0E717C6E1043141DC051BDE1C23D2D85FF9DA4B01D4030C40F5BAC0F0202125D2E943C3F93602E8E521E0E01A15C73312ECF4DEC5FF0516DDD6D21509E245F1F803153CEED024DA15E4F1DB5AFCE3EC3126043B13082B3C000E944F0751DE280BDCC910D823E01C0141FAF9EAF8EF18D1F431E9FD0207FEEC03CB1711FFEB33271315D7E8F627F3371CE8D429ED2F17DBE4F4DC2BFC12111CC33F402B0930F60CF6E1F8CBFB51E5D3C4FDBEEF27AD1EBDCEE8EA4AD901112C31F2F1CEE60F3513AC20FA1AC0E93011256A06E1FF24C11AD6D9F824E7F1CA020BE90BFC1B27E4D1D0E9DD4321C0FEE02C02FFF4E2E71F1AECCDCD1608061D24CAD6A408D31429D1ED1C042F1FCEF4EE2736E40720CDF7D7EEBE08E34430C0D510F3F4A54FCF315C07C24E010ED830EEEB1A16F0F8E31A11D5FFD204CD1ADEF705031848E100EAEDFC14E920262C2CF8E8DBE589231B032202DAFFD3F5E03727AEE981EB1527F921FDE2D6E81ADF5707FF455906C2CB1BFE5D42E1391F2E043DF0D855001332ECFD10EF183CF0E95215D225F3E6F4E0363C4DD6D8F4CFE004E70EB6FD');
INSERT INTO "facts" VALUES('921319c92ffb-a5cabe6130','921319c92ffb','demo-ruth','2027-03-01 09:00:00.367001','2026-12-31 11:07:02.617001','My knee','kne','patient','',0,'[{"at": 0.367, "speaker": "caller", "text": "My knee", "until": 0.367, "wait_ms": null}]',X'B438F4FD0DF5743B461AEDD51BF2FCE9F023C6ECD360E22DC8170A20F2D0D20B021E02D2E1E33DEBE5C5270E3135332207330811F24CFF0A02E9F4112005EE1FD2EBF1E7E5380014E22B0ED23EC02FF9F912C82608EB2F03F901BDD1CC0ACB0313B6B97FFA1C25FBF2FEECEA2D45EDDD1B210133E9F8FD28F200B710C6CDD000EAB9EF231622D6F2F2000B2012FAFC29BE22020903101865CBEAF8B1E6F2C21F4BD400C4FEE7D7FEF6FB05EB31D70926D70A193C16F321020BF0EA1FE30DF903FDDD260643F9D6BD28F4ED0A1C6AF1000CDF342108E9DEDAFFEFB3E4FEF0F300F20427222BC0072A165A07CBC30636132901E42FD54029D000271714EBFB24E4DCE30B2BCFE10EFE2DEC166407FCAB110A18C4060FF80EF8F4FD17EF0E44F610DD38EF03E22BC6050F05E406184205F4F1E115DA1EEBFA2527EA2118B608040015DFD3B80222D1050704132A140C0106D8DFF9D3CBEC2EE0EC15E521CC3B4827E114F5F526FF1CDA002E1C26E4E8191604D8070216330725E1FEC72E3DFCCD0DC72A0519EF2A42F0111C1001F230F3DFE72B871E18DCDBEFCFFF2C1DD39FC3F117D920BCE7FE3331D0DD28C92D020BCA512DFA061857202430392C480F1D81623A2BE5FBEA24F709FE4EE3240233C3FBD5F5D603FAF72AD5DED4EAF6FCE6EAF83AE5DD5E16F404CBFFD9EDF411F001DB11E92D2CE2ECB0162B20080705D2464223E440F117F7CE04B4FE4002E1CA05C6F426A32CB9F7E61117EBF5F3F511FD05C9E1204011AFF60033CB2321330A30ECE1ED21DC30DCFC322DCEDAD60DEADA24D12A25C1DFECEEB7602DDB07FB2AD2E309F3E60AFDE0DBC731E2EBFD12CBB48B14F5EF25F1DA4A13202CE6E7C4043C13F02CE30CF0F80901F8366511E6191D22B169D0FA03EAAD29F916DF79E3F52FECFE0DBB1FE2E1EBC307E71ABBE945EAF02E161EB9EC2206F010132632F413D8EEA7EE36F616F4DB11DE22F54603EAC28DEA4505F10313FDD9E4F8F85F1AD10954FECFB30C0F5B15E7331A09121C05D246F2372300201B044D3FFCFF43FFD319F6E19ADA4F322EC8E6EAE19E13CE1FCB13');
INSERT INTO "facts" VALUES('419d77519a7b-9d37e282df','419d77519a7b','demo-ruth','2027-03-01 09:00:00.000000','2026-12-31 11:07:03.433000','I need a refill of metformin','need refil metformin','patient','',0,'[{"at": 0.0, "speaker": "caller", "text": "I need a refill of metformin", "until": 0.0, "wait_ms": null}]',X'B9C8DF16BBF4F33730C7B5D3D3ECE5D1E32A12FE1537CEF3F5F6D10C36FF004530AB4F0B01431C16FEE3283BEFC1AB1A7F2609A8D12D44DD28F6FDDEB0F1EEFDA830D3E34A04CB21F3DFC905F6BD2F631D24223653F22ADB11BED23FD9E8C5023528E549052DC4C4EBE4FD2F2F1CFDC0201715EBFBE1FC29DD03E3C9F7CE5200DA4903690509E319FBE9B024D43E9DA85305FBD4DCFBEFFEFD35E847680F1AE5EF20B03ACCC3F8FC47532D1838E2F83F5EDAF83FC70FA1CDEBE42D0C1519E943EAE8DFC0C70B1C41EB1CE2F97B13F5020ECCAB2733E30DFE1CF9B5ABBD9AEB00FAF10F1322454ADA40E711044AE8FE15FF29E9DDF32007263EFDFAFEF439D7BFD00EB219261AD807FA040460FAF1EAE24610E2BFC11DEB36FCC923EEFE1EBF0B4D0F1C0700F52C26510F1DE7ED35EEF030D6F0FEE3006919E42A8A3D16EE1800113C6A00220631DCBF08082C11CFB438F6EAE4FFE61116E6FDE70E4AEBD721231FB4A6E9B60CF73000EFDD02E2BBED2CF646010C17EFF6C9F530F632ED012ADBB01406FFE8163EEA0C160405D70AFCECEF1BC1212C0608E2E0082319FBCBF1F31CE42EFEF40DF5361CC42CEA17EDE3E45FECF910234C0C2023142649FA188160FC30CE14EFF7DE20DC15D73F0B22D113DBFDF0F40AF02DE704F2F6EE1EE7E5E422FADB29FADD1AD5EAD51AF42F15E9DF1FED2A1BE8BFC6FB1132ECD53BBB48370AF72E1AFEE8DAFCEDF02B02C3CDD7B60757C822B9CAD7F30C00F51E211FF109C5E21B4416CA1DFC37120C291E06290BDDF118CD21DFD92719E9E9EDEF02C618E11715FED6DDD7D83425B3FE0841C9EDEADAEE1B06D7D4E834E40B0911B2C2A10BF4001AE61944E82C28F9E6E62017E80430DFDAC0F1E316DD4F1D19F61AF801D06EFF0F0002D838E8F9DE66D5F42EDD1D0CD90B09E9E4C9F5D109DDEF15EFC433E629F0ED111CE94431063DE6FED4F99606321AECF70A00E527D54A19DFEC89E51B220F080D0BE6CE04285407EE046209F3C41007703CEE3C33262B0807D92FE22B16DCF92DE64E1FFAD733DFC8FAF608DEDF483620DDC9E6FFD4FBC2ECFD21');
INSERT INTO "facts" VALUES('419d77519a7b-a5cabe6130','419d77519a7b','demo-ruth','2027-03-01 09:00:00.405001','2026-12-31 11:07:03.838001','Asked the nurse for a refill of metformin.','ask nurs refil metformin','patient','',0,'[{"at": 0.405, "speaker": "caller", "text": "Yes", "until": 0.405, "wait_ms": null}]',X'D9E3FA47BCE014461DB3A9F1C00FC0DF04EA0A142137FD1421F4E8FF443EF03F12CE08FE0943031924CB1E3BFACBD91F5818EC84B31920DC1E090A0C81071A35E715DDD75416041818EED1F70CAA233A0F171E4436F628CEE9C6102CC110EA13E61FE336FF38D5F1D9DB14FE012413FE392CEF170DEBCF2FD20FF2B5F0D85500EC314D61280FC2242D03DE00DA0C93D3241A001009F5F21FD72AC43C620102EBF2F0C82C08D5E7043839281E2AF7C1140CE9FF08EAEBE9EEF4D91B2B170F0947D1DDE5BC0FF91B3FDF29DA1D3A1A18B93CCBC33F15F4E8140407DDCCE2A0FB00FD06E018140EEDF049FB4ADF2FF9DF090C00E5F7D50B0A0A243300E8CF0DD5D1DC0FB7320ADDD6DF1E000C6F15EDFAD157FED6B5DC2AEC28FAC053FD2B189CDA16F711072DFE2E242FFE11FFE4EEE4D5E3B2E61ECBD25FE4E32DDA130BFA1300FE2D3C061CD415FBE0F8D43712F0F91FFEE2C9E5D80CFC0DE3001057D6FA352317EE8B00030924FBD3E6F9FBE7DA003909211AFA1C1AFCD00217DF27CB0508E4BA2DFE0FDB234F00001C0D1AC219F4F1E920BB211DFB10E306DC1920FDBDE30218DB27F3FC16E1380AC52FF10CF1D8E058DAF30A07561D4421092F68E60B856D1932BB04F604F515EC25C13E0E29EA07DAF4FAF411DE1DE31BDEECE812EFE7D41B09DD3CE900FFC6E4CA1BDD2919E8E31CDF2C12FCA6B4FA2631E4C42CC966430FF0481404EFDEF5F7F52B0CDCBED0B4054FBA23B5CADAFBF8F5EB1C1F2AE606E3CD17312BBC0B023A00102518110E06FBE727D927EFCF3225DADFDDF8FDC406EE131402E0E9BBEB2A2DA910012AE1D8EFDCD228E2DBDBF016DF161C1FC9C09E0404F410F7031DDD3B18FCE6FF1B1CF5212ED5E7C3D6EC24D771261FF1100605D77FE7171A04F755E7E3C46DE4F818E316F1C8EE0AEAEAC7F9E51BE2F304EBC214F238ECE50425EB442D0230BBD3D100B20D3C17C7FE0EEFEE27E23711DAE990E32922EF140E04E0DA1A27750EFB174F0BFFB60906613AEF2A312F36201BD93EE21119F7F944FE531AF4D93AE4D9F4E5E8E0E84A3C1FCFB0EFF1E2EEA806F725');
CREATE TABLE grades (
	call_id VARCHAR(32) NOT NULL,
	version INTEGER,
	rubric TEXT NOT NULL,
	graded_at DATETIME NOT NULL,
	verdicts JSON NOT NULL,
	slowest JSON NOT NULL,
	PRIMARY KEY (call_id)
);
CREATE TABLE handoffs (
	id VARCHAR(32) NOT NULL,
	revision INTEGER NOT NULL,
	call_id VARCHAR(32) NOT NULL,
	kind TEXT NOT NULL,
	raised_at DATETIME NOT NULL,
	summary JSON NOT NULL,
	delivered_at DATETIME,
	acknowledged_at DATETIME,
	acknowledged_by TEXT,
	PRIMARY KEY (id)
);
INSERT INTO "handoffs" VALUES('48967ef35871-1',5,'48967ef35871','request','2026-12-31 11:07:01.892186','{"who": {"patient": "James Carter", "patient_id": "demo-james", "birth_date": "1961-07-02", "caller": "James Carter", "number": "", "verified": true}, "wants": ["Cancel my appointment please"], "done": [], "promised": ["asked the staff to follow up: cancel a visit"], "fields": {"appointment": "2027-03-02T15:00:00"}, "reason": "write_unknown", "flags": [], "to": "staff", "links": {"transcript": "http://127.0.0.1:8080/calls/48967ef35871/transcript", "audio": null}}',NULL,NULL,NULL);
INSERT INTO "handoffs" VALUES('921319c92ffb-1',7,'921319c92ffb','request','2026-12-31 11:07:02.936549','{"who": {"patient": "Ruth Alvarez", "patient_id": "demo-ruth", "birth_date": "1948-03-14", "caller": "Ruth Alvarez", "number": "", "verified": true}, "wants": ["I''d like to book a visit"], "done": [], "promised": ["asked the staff to follow up: book a visit"], "fields": {"reason": "My knee", "date": "2027-03-04", "time": "10:00", "slot": "2027-03-04T10:00:00"}, "reason": "write_unknown", "flags": [], "to": "staff", "links": {"transcript": "http://127.0.0.1:8080/calls/921319c92ffb/transcript", "audio": null}}',NULL,NULL,NULL);
INSERT INTO "handoffs" VALUES('419d77519a7b-1',5,'419d77519a7b','request','2026-12-31 11:07:03.863214','{"who": {"patient": "Ruth Alvarez", "patient_id": "demo-ruth", "birth_date": "1948-03-14", "caller": "Ruth Alvarez", "number": "", "verified": true}, "wants": ["I need a refill of metformin"], "done": [], "promised": ["asked the nurse to follow up: get a refill"], "fields": {"medication": "metformin"}, "reason": "refill", "flags": [], "to": "nurse", "links": {"transcript": "http://127.0.0.1:8080/calls/419d77519a7b/transcript", "audio": null}}',NULL,'2026-12-31 11:07:04.647411','joy');
INSERT INTO "handoffs" VALUES('bda536fae6ef',1,'f652cb686c03','handoff','2026-12-31 11:07:04.750790','{"who": {"patient": null, "patient_id": null, "birth_date": null, "caller": null, "number": "", "verified": false}, "wants": ["I have crushing chest pain"], "done": [], "promised": [], "fields": {}, "reason": "emergency", "flags": [], "links": {"transcript": "http://127.0.0.1:8080/calls/f652cb686c03/transcript", "audio": null}}',NULL,NULL,NULL);
CREATE TABLE items (
	id VARCHAR(64) NOT NULL,
	call_id VARCHAR(32) NOT NULL,
	kind TEXT DEFAULT '' NOT NULL,
	reason TEXT DEFAULT '' NOT NULL,
	title TEXT DEFAULT '' NOT NULL,
	caller TEXT DEFAULT '' NOT NULL,
	urgency INTEGER NOT NULL,
	for_nurse BOOLEAN NOT NULL,
	patient_id TEXT,
	patient TEXT,
	raised_at DATETIME NOT NULL,
	waiting_since DATETIME NOT NULL,
	escalations INTEGER DEFAULT '0' NOT NULL,
	escalated_at DATETIME,
	version INTEGER DEFAULT '1' NOT NULL,
	changed_at DATETIME NOT NULL,
	claimed_by TEXT,
	closed_at DATETIME,
	closed_by TEXT,
	resolution TEXT,
	evidence JSON NOT NULL,
	details JSON NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "items" VALUES('48967ef35871-1','48967ef35871','request','write_unknown','Check the schedule','',2,0,'demo-james','James Carter','2026-12-31 11:07:01.892186','2026-12-31 11:07:01.892186',0,NULL,1,'2026-12-31 11:07:01.904323',NULL,NULL,NULL,NULL,'[{"at": 0.0, "speaker": "caller", "text": "Cancel my appointment please", "until": 0.0, "wait_ms": null}]','{"fields": {"appointment": "2027-03-02T15:00:00"}, "asked": {"appointment": "2027-03-02T15:00:00"}}');
INSERT INTO "items" VALUES('921319c92ffb-1','921319c92ffb','request','write_unknown','Check the schedule','',2,0,'demo-ruth','Ruth Alvarez','2026-12-31 11:07:02.936549','2026-12-31 11:07:02.936549',0,NULL,1,'2026-12-31 11:07:02.937795',NULL,NULL,NULL,NULL,'[{"at": 0.0, "speaker": "caller", "text": "I''d like to book a visit", "until": 0.0, "wait_ms": null}, {"at": 0.367, "speaker": "caller", "text": "My knee", "until": 0.367, "wait_ms": null}]','{"fields": {"reason": "My knee", "date": "2027-03-04", "time": "10:00", "slot": "2027-03-04T10:00:00"}, "asked": {"reason": "My knee", "date": "2027-03-04", "time": "10:00", "slot": "2027-03-04T10:00:00"}}');
INSERT INTO "items" VALUES('419d77519a7b-1','419d77519a7b','request','refill','Refill request','',3,1,'demo-ruth','Ruth Alvarez','2026-12-31 11:07:03.863214','2026-12-31 11:07:03.863214',0,NULL,1,'2026-12-31 11:07:10.653752',NULL,'2026-12-31 11:07:04.646430','joy','approved','[{"at": 0.0, "speaker": "caller", "text": "I need a refill of metformin", "until": 0.0, "wait_ms": null}]','{"fields": {"medication": "metformin"}, "asked": {"medication": "metformin"}, "order": "419d77519a7b-pharmacy-1.1"}');
INSERT INTO "items" VALUES('aa70fc52cbe5','f652cb686c03','emergency','heard','Chest pain','',0,1,NULL,NULL,'2026-12-31 11:07:04.750523','2026-12-31 11:07:04.750523',1,'2026-12-31 11:09:10.962495',1,'2026-12-31 11:07:11.034707',NULL,NULL,NULL,NULL,'[{"at": 0.0, "speaker": "caller", "text": "I have crushing chest pain", "until": 0.0, "wait_ms": null}]','{}');
CREATE TABLE links (
	call_id VARCHAR(32) NOT NULL,
	patient_id TEXT NOT NULL,
	fact TEXT DEFAULT '' NOT NULL,
	source TEXT DEFAULT '' NOT NULL,
	relation TEXT DEFAULT '' NOT NULL,
	target TEXT DEFAULT '' NOT NULL
);
INSERT INTO "links" VALUES('921319c92ffb','demo-ruth','921319c92ffb-a5cabe6130','','mentions','body:knee');
INSERT INTO "links" VALUES('419d77519a7b','demo-ruth','419d77519a7b-9d37e282df','','mentions','medication:metformin');
INSERT INTO "links" VALUES('419d77519a7b','demo-ruth','419d77519a7b-a5cabe6130','','mentions','medication:metformin');
INSERT INTO "links" VALUES('419d77519a7b','demo-ruth','419d77519a7b-a5cabe6130','','promises','refill:metformin');
CREATE TABLE medications (
	patient_id TEXT NOT NULL,
	name TEXT DEFAULT '' NOT NULL,
	strength TEXT DEFAULT '' NOT NULL,
	directions TEXT DEFAULT '' NOT NULL
);
INSERT INTO "medications" VALUES('demo-ruth','omeprazole','20 mg','one capsule, once a day');
INSERT INTO "medications" VALUES('demo-ruth','atorvastatin','20 mg','one tablet, once a day');
INSERT INTO "medications" VALUES('demo-ruth','metformin','500 mg','one tablet, twice a day');
INSERT INTO "medications" VALUES('demo-ruth','lisinopril','10 mg','one tablet, once a day');
INSERT INTO "medications" VALUES('demo-james','amlodipine','5 mg','one tablet, once a day');
INSERT INTO "medications" VALUES('demo-linda','levothyroxine','75 mcg','one tablet, once a day');
INSERT INTO "medications" VALUES('demo-robert','warfarin','5 mg','one tablet, once a day');
INSERT INTO "medications" VALUES('demo-robert','metoprolol','25 mg','one tablet, twice a day');
INSERT INTO "medications" VALUES('demo-helen','sertraline','50 mg','one tablet, once a day');
INSERT INTO "medications" VALUES('demo-marcus','albuterol','90 mcg','two puffs, as needed');
INSERT INTO "medications" VALUES('demo-walter','tamsulosin','0.4 mg','one capsule, once a day');
INSERT INTO "medications" VALUES('demo-dorothy','furosemide','20 mg','one tablet, once a day');
INSERT INTO "medications" VALUES('demo-jose','glipizide','5 mg','one tablet, twice a day');
CREATE TABLE nodes (
	name TEXT NOT NULL,
	seen_at DATETIME NOT NULL,
	PRIMARY KEY (name)
);
CREATE TABLE numbers (
	number TEXT NOT NULL,
	memory JSON NOT NULL,
	blocked_by TEXT,
	PRIMARY KEY (number)
);
CREATE TABLE observations (
	id VARCHAR(32) NOT NULL,
	call_id VARCHAR(32) NOT NULL,
	patient_id TEXT,
	listener TEXT DEFAULT '' NOT NULL,
	signal TEXT DEFAULT '' NOT NULL,
	value TEXT DEFAULT '' NOT NULL,
	priority TEXT DEFAULT '' NOT NULL,
	time DATETIME NOT NULL,
	evidence JSON NOT NULL, amount INTEGER, status TEXT DEFAULT 'reported' NOT NULL, review JSON,
	PRIMARY KEY (id)
);
INSERT INTO "observations" VALUES('f652cb686c03-b5358abf8f','f652cb686c03',NULL,'emergency','emergency','chest_pain','interrupt','2027-03-01 09:00:00.000000','[{"at": 0.0, "speaker": "caller", "text": "I have crushing chest pain", "until": 0.0, "wait_ms": null}]',NULL,'reported',NULL);
CREATE TABLE patients (
	id TEXT NOT NULL,
	birth_date DATE NOT NULL,
	given_name TEXT DEFAULT '' NOT NULL,
	family_name TEXT DEFAULT '' NOT NULL,
	preferred_name TEXT DEFAULT '' NOT NULL,
	phone TEXT DEFAULT '' NOT NULL,
	provider TEXT DEFAULT '' NOT NULL,
	is_new BOOLEAN DEFAULT 0 NOT NULL,
	confidential BOOLEAN DEFAULT 0 NOT NULL, allergies TEXT DEFAULT '' NOT NULL, conditions TEXT DEFAULT '' NOT NULL, pharmacy TEXT DEFAULT '' NOT NULL, record_number TEXT DEFAULT '' NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "patients" VALUES('demo-ruth','1948-03-14','Ruth','Alvarez','','2025550110','miller',0,0,'Penicillin (rash); sulfa drugs','Hypertension; type 2 diabetes; high cholesterol; acid reflux','Fairbrook Pharmacy','');
INSERT INTO "patients" VALUES('demo-james','1961-07-02','James','Carter','Jim','2025550111','miller',0,0,'None','Hypertension','Fairbrook Pharmacy','');
INSERT INTO "patients" VALUES('demo-linda','1975-11-23','Linda','Nguyen','','2025550112','chen',0,0,'Latex','Hypothyroidism','Hillside Drug','');
INSERT INTO "patients" VALUES('demo-robert','1939-01-30','Robert','Kowalski','Bob','2025550113','miller',0,0,'None','Atrial fibrillation; hypertension','Fairbrook Pharmacy','');
INSERT INTO "patients" VALUES('demo-priya','1988-09-09','Priya','Sharma','','2025550114','patel',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-marcus','1992-05-17','Marcus','Johnson','','2025550115','chen',0,0,'Peanuts','Asthma','Fairbrook Pharmacy','');
INSERT INTO "patients" VALUES('demo-helen','1954-12-05','Helen','O''Brien','','2025550116','miller',0,0,'Codeine','Depression','Hillside Drug','');
INSERT INTO "patients" VALUES('demo-david','1970-02-12','David','Goldberg','','2025550117','chen',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-grace','2001-08-21','Grace','Thompson','','2025550118','patel',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-walter','1945-10-16','Walter','Schmidt','','2025550119','miller',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-catherine','1980-06-11','Catherine','Smith','','2025550120','miller',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-kathryn','1980-06-11','Kathryn','Smyth','','2025550121','chen',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-steven','1966-04-27','Steven','Meyer','','2025550122','miller',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-stephen','1983-12-19','Stephen','Meier','','2025550123','patel',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-thomas','1948-03-14','Thomas','Baker','Tom','2025550124','chen',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-rita','1952-08-03','Rita','Alvarado','','2025550125','miller',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-oliver','2021-02-08','Oliver','Sharma','','2025550126','okafor',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-mia','2023-10-30','Mia','Johnson','','2025550127','okafor',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-ethan','2012-06-25','Ethan','Goldberg','','2025550128','okafor',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-sofia','1996-01-15','Sofia','Rossi','','2025550129','patel',0,1,'','','','');
INSERT INTO "patients" VALUES('demo-noah','1999-07-19','Noah','Bennett','','2025550130','',1,0,'','','','');
INSERT INTO "patients" VALUES('demo-amara','1985-03-28','Amara','Diallo','','2025550131','',1,0,'','','','');
INSERT INTO "patients" VALUES('demo-jose','1958-09-21','José','García','','2025550132','miller',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-mei','1963-11-02','Mei','Wang','','2025550133','chen',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-dorothy','1936-05-06','Dorothy','Fletcher','Dot','2025550134','miller',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-samuel','1979-08-14','Samuel','Okoye','Sam','2025550135','okafor',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-fatima','1990-04-04','Fatima','Hassan','','2025550136','patel',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-william','1950-01-22','William','Turner','Bill','2025550137','miller',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-ingrid','1972-10-09','Ingrid','Van Dyke','','2025550138','chen',0,0,'','','','');
INSERT INTO "patients" VALUES('demo-carlos','1968-12-31','Carlos','Mendoza','','2025550139','miller',0,0,'','','','');
CREATE TABLE staff_time (
	id VARCHAR(32) NOT NULL,
	patient_id TEXT NOT NULL,
	day DATE NOT NULL,
	minutes INTEGER NOT NULL,
	activity TEXT DEFAULT '' NOT NULL,
	who TEXT DEFAULT '' NOT NULL,
	voided_by TEXT DEFAULT '' NOT NULL,
	attested_at DATETIME,
	PRIMARY KEY (id)
);
CREATE TABLE users (
	name TEXT NOT NULL,
	role TEXT NOT NULL,
	password_hash TEXT,
	created_at DATETIME NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "users" VALUES('joy','nurse',NULL,'2026-12-31 11:07:04.231768');
CREATE TABLE voice_consents (
	patient_id TEXT NOT NULL,
	number TEXT NOT NULL,
	"to" TEXT DEFAULT '' NOT NULL,
	timezone TEXT DEFAULT '' NOT NULL,
	recorded_by TEXT DEFAULT '' NOT NULL,
	withdrawn_by TEXT DEFAULT '' NOT NULL,
	given_on DATE NOT NULL,
	withdrawn_on DATE,
	withdrawn_in JSON NOT NULL,
	PRIMARY KEY (patient_id, number)
);
CREATE INDEX ix_calls_started_at ON calls (started_at);
CREATE INDEX ix_calls_ended_at ON calls (ended_at);
CREATE INDEX ix_alerts_call_id ON alerts (call_id);
CREATE INDEX ix_alerts_acknowledged_at ON alerts (acknowledged_at);
CREATE INDEX ix_handoffs_kind ON handoffs (kind);
CREATE INDEX ix_handoffs_call_id ON handoffs (call_id);
CREATE INDEX ix_handoffs_raised_at ON handoffs (raised_at);
CREATE INDEX ix_patients_birth_date ON patients (birth_date);
CREATE INDEX ix_contacts_patient_id ON contacts (patient_id);
CREATE INDEX ix_medications_patient_id ON medications (patient_id);
CREATE INDEX ix_appointments_starts_at ON appointments (starts_at);
CREATE INDEX ix_appointments_patient_id ON appointments (patient_id);
CREATE INDEX ix_call_index_started_at ON call_index (started_at);
CREATE INDEX ix_call_index_unread ON call_index (unread);
CREATE INDEX ix_observations_call_id ON observations (call_id);
CREATE INDEX ix_observations_patient_id ON observations (patient_id);
CREATE INDEX ix_items_call_id ON items (call_id);
CREATE INDEX ix_items_raised_at ON items (raised_at);
CREATE INDEX ix_items_closed_at ON items (closed_at);
CREATE INDEX ix_items_changed_at ON items (changed_at);
CREATE INDEX ix_actions_call_id ON actions (call_id);
CREATE INDEX ix_actions_state ON actions (state);
CREATE INDEX ix_credentials_user ON credentials (user);
CREATE TRIGGER audit_refuses_update BEFORE UPDATE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_refuses_delete BEFORE DELETE ON audit BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE INDEX ix_grades_graded_at ON grades (graded_at);
CREATE INDEX ix_grades_version ON grades (version);
CREATE INDEX ix_corrections_call_id ON corrections (call_id);
CREATE INDEX ix_dials_created_at ON dials (created_at);
CREATE INDEX ix_dials_changed_at ON dials (changed_at);
CREATE INDEX ix_dials_state ON dials (state);
CREATE INDEX ix_dials_patient_id ON dials (patient_id);
CREATE INDEX ix_dials_for_call ON dials (for_call);
CREATE INDEX ix_call_index_patient_id ON call_index (patient_id);
CREATE INDEX ix_items_patient_id ON items (patient_id);
CREATE INDEX ix_voice_consents_number ON voice_consents (number);
CREATE INDEX ix_care_calls_placed_at ON care_calls (placed_at);
CREATE INDEX ix_care_calls_state ON care_calls (state);
CREATE INDEX ix_care_calls_number ON care_calls (number);
CREATE INDEX ix_care_calls_patient_id ON care_calls (patient_id);
CREATE INDEX ix_staff_time_patient_id ON staff_time (patient_id);
CREATE INDEX ix_staff_time_day ON staff_time (day);
CREATE INDEX ix_facts_patient_id ON facts (patient_id);
CREATE INDEX ix_facts_call_id ON facts (call_id);
CREATE INDEX ix_links_call_id ON links (call_id);
CREATE INDEX ix_links_patient_id ON links (patient_id);
CREATE INDEX ix_chart_writes_patient_id ON chart_writes (patient_id);
CREATE INDEX ix_chart_writes_call_id ON chart_writes (call_id);
COMMIT;
