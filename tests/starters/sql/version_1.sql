-- Written by schema version 1, for later releases to read. Never regenerate it.
BEGIN TRANSACTION;
CREATE TABLE mainspring_audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	time DOUBLE NOT NULL,
	call_id TEXT,
	run_id TEXT,
	conversation_id TEXT,
	principal TEXT,
	agent TEXT,
	tool TEXT,
	outcome TEXT,
	record TEXT NOT NULL
);
INSERT INTO "mainspring_audit" VALUES(1,1.7990619339770820141e+09,'call_cc28fee31c5013217dd39502','run_17187d7c61635997a8ec6f0b','c','ann','default','refund','unknown','{"version":1,"time":"2027-01-04T11:25:33.977082Z","call_id":"call_cc28fee31c5013217dd39502","tool":"refund","outcome":"unknown","reason":null,"duration":null,"principal":"ann","roles":["customer"],"agent":"default","run_id":"run_17187d7c61635997a8ec6f0b","parent_run_id":null,"conversation_id":"c","approved":null,"decided_by":null,"decision_reason":null,"arguments":{"order":"订单1"},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(2,1.79906193398802399631e+09,'call_cc28fee31c5013217dd39502','run_17187d7c61635997a8ec6f0b','c','ann','default','refund','success','{"version":1,"time":"2027-01-04T11:25:33.988024Z","call_id":"call_cc28fee31c5013217dd39502","tool":"refund","outcome":"success","reason":null,"duration":0.005621543999950518,"principal":"ann","roles":["customer"],"agent":"default","run_id":"run_17187d7c61635997a8ec6f0b","parent_run_id":null,"conversation_id":"c","approved":null,"decided_by":null,"decision_reason":null,"arguments":{"order":"订单1"},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(3,1.79906193400236606595e+09,'call_04fe054f66d2957c123c2f63','run_218e07622f21e98f833c13b7','c','ann','default','refund','paused','{"version":1,"time":"2027-01-04T11:25:34.002366Z","call_id":"call_04fe054f66d2957c123c2f63","tool":"refund","outcome":"paused","reason":null,"duration":null,"principal":"ann","roles":["customer"],"agent":"default","run_id":"run_218e07622f21e98f833c13b7","parent_run_id":null,"conversation_id":"c","approved":null,"decided_by":null,"decision_reason":null,"arguments":{"order":"big1"},"raw":null,"error":null}');
CREATE TABLE mainspring_conversations (
	id TEXT NOT NULL,
	owner TEXT,
	title TEXT NOT NULL,
	updated_at DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "mainspring_conversations" VALUES('c','ann','订单1',1.79906193399018597602e+09);
CREATE TABLE mainspring_job_events (
	job_id TEXT NOT NULL,
	pulse INTEGER NOT NULL,
	events TEXT NOT NULL,
	PRIMARY KEY (job_id, pulse),
	FOREIGN KEY(job_id) REFERENCES mainspring_jobs (id) ON DELETE CASCADE
);
CREATE TABLE mainspring_jobs (
	id TEXT NOT NULL,
	run_id TEXT NOT NULL,
	request TEXT,
	outcome TEXT,
	attempt INTEGER NOT NULL,
	pulse INTEGER NOT NULL,
	cancelled BOOLEAN NOT NULL,
	created_at DOUBLE NOT NULL,
	expires_at DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE mainspring_messages (
	id INTEGER NOT NULL,
	conversation_id TEXT NOT NULL,
	run_id TEXT NOT NULL,
	position INTEGER NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "mainspring_messages" VALUES(1,'c','run_17187d7c61635997a8ec6f0b',0,'{"role":"user","content":"订单1","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_messages" VALUES(2,'c','run_17187d7c61635997a8ec6f0b',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"refund","arguments":{"order":"订单1"},"id":"call_cc28fee31c5013217dd39502","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_messages" VALUES(3,'c','run_17187d7c61635997a8ec6f0b',2,'{"role":"tool","content":"Refunded 订单1.","images":[],"tool_calls":[],"tool_call_id":"call_cc28fee31c5013217dd39502","outcome":"success","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_messages" VALUES(4,'c','run_17187d7c61635997a8ec6f0b',3,'{"role":"assistant","content":"Handled 1.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
CREATE TABLE mainspring_run_messages (
	run_id TEXT NOT NULL,
	position INTEGER NOT NULL,
	body TEXT NOT NULL,
	PRIMARY KEY (run_id, position)
);
INSERT INTO "mainspring_run_messages" VALUES('run_17187d7c61635997a8ec6f0b',0,'{"role":"user","content":"订单1","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_17187d7c61635997a8ec6f0b',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"refund","arguments":{"order":"订单1"},"id":"call_cc28fee31c5013217dd39502","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_17187d7c61635997a8ec6f0b',2,'{"role":"tool","content":"Refunded 订单1.","images":[],"tool_calls":[],"tool_call_id":"call_cc28fee31c5013217dd39502","outcome":"success","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_17187d7c61635997a8ec6f0b',3,'{"role":"assistant","content":"Handled 1.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_218e07622f21e98f833c13b7',0,'{"role":"user","content":"big1","images":[{"url":"data:image/png;base64,eA=="}],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_218e07622f21e98f833c13b7',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"refund","arguments":{"order":"big1"},"id":"call_04fe054f66d2957c123c2f63","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
CREATE TABLE mainspring_runs (
	id TEXT NOT NULL,
	parent_id TEXT,
	conversation_id TEXT,
	owner TEXT,
	status TEXT NOT NULL,
	epoch INTEGER NOT NULL,
	length INTEGER NOT NULL,
	created_at DOUBLE NOT NULL,
	updated_at DOUBLE NOT NULL,
	state TEXT NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "mainspring_runs" VALUES('run_17187d7c61635997a8ec6f0b',NULL,'c','ann','completed',0,4,1.799061933970240593e+09,1.79906193399148893355e+09,'{"info":{"run_id":"run_17187d7c61635997a8ec6f0b","agent":"default","principal":{"id":"ann","roles":["customer"]},"conversation_id":"c","parent_run_id":null},"messages":[],"status":"completed","epoch":0,"steps":2,"calls_made":1,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.020526705000065704,"started":[],"pending":[],"decisions":{},"previews":{},"found_tools":[],"error":null,"created_at":1799061933.9702406}');
INSERT INTO "mainspring_runs" VALUES('run_218e07622f21e98f833c13b7',NULL,'c','ann','paused',0,2,1.79906193399302959438e+09,1.79906193400629377363e+09,'{"info":{"run_id":"run_218e07622f21e98f833c13b7","agent":"default","principal":{"id":"ann","roles":["customer"]},"conversation_id":"c","parent_run_id":null},"messages":[],"status":"paused","epoch":0,"steps":1,"calls_made":1,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.012889044000075955,"started":[],"pending":[{"name":"refund","arguments":{"order":"big1"},"id":"call_04fe054f66d2957c123c2f63","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"decisions":{},"previews":{},"found_tools":[],"error":null,"created_at":1799061933.9930296}');
CREATE TABLE mainspring_schema (
	version INTEGER NOT NULL
);
INSERT INTO "mainspring_schema" VALUES(1);
CREATE INDEX ix_mainspring_conversations_owner ON mainspring_conversations (owner, updated_at);
CREATE INDEX ix_mainspring_conversations_updated_at ON mainspring_conversations (updated_at);
CREATE UNIQUE INDEX ix_mainspring_messages_run ON mainspring_messages (conversation_id, run_id, position);
CREATE INDEX ix_mainspring_runs_created_at ON mainspring_runs (created_at);
CREATE INDEX ix_mainspring_runs_conversation ON mainspring_runs (conversation_id, status);
CREATE INDEX ix_mainspring_runs_status ON mainspring_runs (status, created_at);
CREATE INDEX ix_mainspring_runs_owner ON mainspring_runs (owner, created_at);
CREATE INDEX ix_mainspring_runs_parent_id ON mainspring_runs (parent_id);
CREATE INDEX ix_mainspring_jobs_run_id ON mainspring_jobs (run_id);
CREATE INDEX ix_mainspring_audit_conversation_id ON mainspring_audit (conversation_id);
CREATE INDEX ix_mainspring_audit_call_id ON mainspring_audit (call_id);
CREATE INDEX ix_mainspring_audit_principal ON mainspring_audit (principal);
CREATE INDEX ix_mainspring_audit_run_id ON mainspring_audit (run_id);
CREATE INDEX ix_mainspring_audit_time ON mainspring_audit (time);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('mainspring_audit',3);
COMMIT;
