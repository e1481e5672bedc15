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
INSERT INTO "mainspring_audit" VALUES(1,1.79907796479022502903e+09,'call_dfcd0c80447f2d6e9d607548','run_712bf7c4c58f99996276e1d4','paid','ann','default','billing','unknown','{"version":1,"time":"2027-01-04T15:52:44.790225Z","call_id":"call_dfcd0c80447f2d6e9d607548","tool":"billing","outcome":"unknown","reason":null,"duration":null,"principal":"ann","roles":["customer"],"agent":"default","run_id":"run_712bf7c4c58f99996276e1d4","parent_run_id":null,"conversation_id":"paid","approved":null,"decided_by":null,"decision_reason":null,"arguments":{"task":"Pay."},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(2,1.79907796479649591441e+09,'call_9e01528ab7ef9fbccfb2ba15','run_dfcd0c80447f2d6e9d607548',NULL,'ann','billing','pay','unknown','{"version":1,"time":"2027-01-04T15:52:44.796496Z","call_id":"call_9e01528ab7ef9fbccfb2ba15","tool":"pay","outcome":"unknown","reason":null,"duration":null,"principal":"ann","roles":["customer"],"agent":"billing","run_id":"run_dfcd0c80447f2d6e9d607548","parent_run_id":"run_712bf7c4c58f99996276e1d4","conversation_id":null,"approved":null,"decided_by":null,"decision_reason":null,"arguments":{"to":"ann","amount":5},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(3,1.79907796479820895193e+09,'call_9e01528ab7ef9fbccfb2ba15','run_dfcd0c80447f2d6e9d607548',NULL,'ann','billing','pay','success','{"version":1,"time":"2027-01-04T15:52:44.798209Z","call_id":"call_9e01528ab7ef9fbccfb2ba15","tool":"pay","outcome":"success","reason":null,"duration":0.00007626399928994942,"principal":"ann","roles":["customer"],"agent":"billing","run_id":"run_dfcd0c80447f2d6e9d607548","parent_run_id":"run_712bf7c4c58f99996276e1d4","conversation_id":null,"approved":null,"decided_by":null,"decision_reason":null,"arguments":{"to":"ann","amount":5},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(4,1.79907796480023097996e+09,'call_af69c50897f0b63ec747c113','run_dfcd0c80447f2d6e9d607548',NULL,'ann','billing','clerk','unknown','{"version":1,"time":"2027-01-04T15:52:44.800231Z","call_id":"call_af69c50897f0b63ec747c113","tool":"clerk","outcome":"unknown","reason":null,"duration":null,"principal":"ann","roles":["customer"],"agent":"billing","run_id":"run_dfcd0c80447f2d6e9d607548","parent_run_id":"run_712bf7c4c58f99996276e1d4","conversation_id":null,"approved":null,"decided_by":null,"decision_reason":null,"arguments":{"task":"Pay."},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(5,1.79907796480390810966e+09,'call_1ad5ce53d3db4db12d1c3939','run_af69c50897f0b63ec747c113',NULL,'ann','clerk','pay','unknown','{"version":1,"time":"2027-01-04T15:52:44.803908Z","call_id":"call_1ad5ce53d3db4db12d1c3939","tool":"pay","outcome":"unknown","reason":null,"duration":null,"principal":"ann","roles":["customer"],"agent":"clerk","run_id":"run_af69c50897f0b63ec747c113","parent_run_id":"run_dfcd0c80447f2d6e9d607548","conversation_id":null,"approved":null,"decided_by":null,"decision_reason":null,"arguments":{"to":"bob","amount":6},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(6,1799077964.80574,'call_1ad5ce53d3db4db12d1c3939','run_af69c50897f0b63ec747c113',NULL,'ann','clerk','pay','success','{"version":1,"time":"2027-01-04T15:52:44.805740Z","call_id":"call_1ad5ce53d3db4db12d1c3939","tool":"pay","outcome":"success","reason":null,"duration":0.00006144300004962133,"principal":"ann","roles":["customer"],"agent":"clerk","run_id":"run_af69c50897f0b63ec747c113","parent_run_id":"run_dfcd0c80447f2d6e9d607548","conversation_id":null,"approved":null,"decided_by":null,"decision_reason":null,"arguments":{"to":"bob","amount":6},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(7,1.79907796480866408348e+09,'call_af69c50897f0b63ec747c113','run_dfcd0c80447f2d6e9d607548',NULL,'ann','billing','clerk','success','{"version":1,"time":"2027-01-04T15:52:44.808664Z","call_id":"call_af69c50897f0b63ec747c113","tool":"clerk","outcome":"success","reason":null,"duration":0.00669875299990963,"principal":"ann","roles":["customer"],"agent":"billing","run_id":"run_dfcd0c80447f2d6e9d607548","parent_run_id":"run_712bf7c4c58f99996276e1d4","conversation_id":null,"approved":null,"decided_by":null,"decision_reason":null,"arguments":{"task":"Pay."},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(8,1.79907796481173205371e+09,'call_dfcd0c80447f2d6e9d607548','run_712bf7c4c58f99996276e1d4','paid','ann','default','billing','success','{"version":1,"time":"2027-01-04T15:52:44.811732Z","call_id":"call_dfcd0c80447f2d6e9d607548","tool":"billing","outcome":"success","reason":null,"duration":0.017782570000235864,"principal":"ann","roles":["customer"],"agent":"default","run_id":"run_712bf7c4c58f99996276e1d4","parent_run_id":null,"conversation_id":"paid","approved":null,"decided_by":null,"decision_reason":null,"arguments":{"task":"Pay."},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(9,1.79907796481425905229e+09,'call_5e3a6e3dfa6551aedd0519a6','run_712bf7c4c58f99996276e1d4','paid','ann','default','pay','paused','{"version":1,"time":"2027-01-04T15:52:44.814259Z","call_id":"call_5e3a6e3dfa6551aedd0519a6","tool":"pay","outcome":"paused","reason":null,"duration":null,"principal":"ann","roles":["customer"],"agent":"default","run_id":"run_712bf7c4c58f99996276e1d4","parent_run_id":null,"conversation_id":"paid","approved":null,"decided_by":null,"decision_reason":null,"arguments":{"to":"cy","amount":700},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(10,1799077964.83932,'call_e5244b6e2ebe872f8cfeba45','run_42677cd7d11ea37ec2854c92','doubt','ann','default','billing','unknown','{"version":1,"time":"2027-01-04T15:52:44.839320Z","call_id":"call_e5244b6e2ebe872f8cfeba45","tool":"billing","outcome":"unknown","reason":null,"duration":null,"principal":"ann","roles":["customer"],"agent":"default","run_id":"run_42677cd7d11ea37ec2854c92","parent_run_id":null,"conversation_id":"doubt","approved":null,"decided_by":null,"decision_reason":null,"arguments":{"task":"Pay."},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(11,1.79907796484397292137e+09,'call_4e68f9f709cdd0b9ec4e7719','run_e5244b6e2ebe872f8cfeba45',NULL,'ann','billing','pay','unknown','{"version":1,"time":"2027-01-04T15:52:44.843973Z","call_id":"call_4e68f9f709cdd0b9ec4e7719","tool":"pay","outcome":"unknown","reason":null,"duration":null,"principal":"ann","roles":["customer"],"agent":"billing","run_id":"run_e5244b6e2ebe872f8cfeba45","parent_run_id":"run_42677cd7d11ea37ec2854c92","conversation_id":null,"approved":null,"decided_by":null,"decision_reason":null,"arguments":{"to":"lost","amount":1},"raw":null,"error":null}');
INSERT INTO "mainspring_audit" VALUES(12,1.79907796484553098676e+09,'call_4e68f9f709cdd0b9ec4e7719','run_e5244b6e2ebe872f8cfeba45',NULL,'ann','billing','pay','unknown','{"version":1,"time":"2027-01-04T15:52:44.845531Z","call_id":"call_4e68f9f709cdd0b9ec4e7719","tool":"pay","outcome":"unknown","reason":"raised","duration":0.00008204299956560135,"principal":"ann","roles":["customer"],"agent":"billing","run_id":"run_e5244b6e2ebe872f8cfeba45","parent_run_id":"run_42677cd7d11ea37ec2854c92","conversation_id":null,"approved":null,"decided_by":null,"decision_reason":null,"arguments":{"to":"lost","amount":1},"raw":null,"error":"Error: No answer. Whether it took effect is unknown. Do not repeat it; check, or tell the user."}');
INSERT INTO "mainspring_audit" VALUES(13,1.79907796484807801251e+09,'call_e5244b6e2ebe872f8cfeba45','run_42677cd7d11ea37ec2854c92','doubt','ann','default','billing','success','{"version":1,"time":"2027-01-04T15:52:44.848078Z","call_id":"call_e5244b6e2ebe872f8cfeba45","tool":"billing","outcome":"success","reason":null,"duration":0.006220685000698722,"principal":"ann","roles":["customer"],"agent":"default","run_id":"run_42677cd7d11ea37ec2854c92","parent_run_id":null,"conversation_id":"doubt","approved":null,"decided_by":null,"decision_reason":null,"arguments":{"task":"Pay."},"raw":null,"error":null}');
CREATE TABLE mainspring_conversations (
	id TEXT NOT NULL, 
	owner TEXT, 
	title TEXT NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "mainspring_conversations" VALUES('paid','ann','Go.',1.79907796478412485129e+09);
INSERT INTO "mainspring_conversations" VALUES('doubt','ann','Go.',1.79907796485034775736e+09);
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
INSERT INTO "mainspring_messages" VALUES(1,'doubt','run_42677cd7d11ea37ec2854c92',0,'{"role":"user","content":"Go.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_messages" VALUES(2,'doubt','run_42677cd7d11ea37ec2854c92',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"billing","arguments":{"task":"Pay."},"id":"call_e5244b6e2ebe872f8cfeba45","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_messages" VALUES(3,'doubt','run_42677cd7d11ea37ec2854c92',2,'{"role":"tool","content":"Unsure.","images":[],"tool_calls":[],"tool_call_id":"call_e5244b6e2ebe872f8cfeba45","outcome":"success","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_messages" VALUES(4,'doubt','run_42677cd7d11ea37ec2854c92',3,'{"role":"assistant","content":"Unsure.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
CREATE TABLE mainspring_run_messages (
	run_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (run_id, position)
);
INSERT INTO "mainspring_run_messages" VALUES('run_712bf7c4c58f99996276e1d4',0,'{"role":"user","content":"Go.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_712bf7c4c58f99996276e1d4',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"billing","arguments":{"task":"Pay."},"id":"call_dfcd0c80447f2d6e9d607548","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_dfcd0c80447f2d6e9d607548',0,'{"role":"user","content":"Pay.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_dfcd0c80447f2d6e9d607548',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"pay","arguments":{"to":"ann","amount":5},"id":"call_9e01528ab7ef9fbccfb2ba15","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_dfcd0c80447f2d6e9d607548',2,'{"role":"tool","content":"Paid ann.","images":[],"tool_calls":[],"tool_call_id":"call_9e01528ab7ef9fbccfb2ba15","outcome":"success","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_dfcd0c80447f2d6e9d607548',3,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"clerk","arguments":{"task":"Pay."},"id":"call_af69c50897f0b63ec747c113","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_af69c50897f0b63ec747c113',0,'{"role":"user","content":"Pay.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_af69c50897f0b63ec747c113',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"pay","arguments":{"to":"bob","amount":6},"id":"call_1ad5ce53d3db4db12d1c3939","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_af69c50897f0b63ec747c113',2,'{"role":"tool","content":"Paid bob.","images":[],"tool_calls":[],"tool_call_id":"call_1ad5ce53d3db4db12d1c3939","outcome":"success","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_af69c50897f0b63ec747c113',3,'{"role":"assistant","content":"Paid.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_dfcd0c80447f2d6e9d607548',4,'{"role":"tool","content":"Paid.","images":[],"tool_calls":[],"tool_call_id":"call_af69c50897f0b63ec747c113","outcome":"success","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_dfcd0c80447f2d6e9d607548',5,'{"role":"assistant","content":"Paid.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_712bf7c4c58f99996276e1d4',2,'{"role":"tool","content":"Paid.","images":[],"tool_calls":[],"tool_call_id":"call_dfcd0c80447f2d6e9d607548","outcome":"success","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_712bf7c4c58f99996276e1d4',3,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"pay","arguments":{"to":"cy","amount":700},"id":"call_5e3a6e3dfa6551aedd0519a6","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_42677cd7d11ea37ec2854c92',0,'{"role":"user","content":"Go.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_42677cd7d11ea37ec2854c92',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"billing","arguments":{"task":"Pay."},"id":"call_e5244b6e2ebe872f8cfeba45","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_e5244b6e2ebe872f8cfeba45',0,'{"role":"user","content":"Pay.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_e5244b6e2ebe872f8cfeba45',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"pay","arguments":{"to":"lost","amount":1},"id":"call_4e68f9f709cdd0b9ec4e7719","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_e5244b6e2ebe872f8cfeba45',2,'{"role":"tool","content":"Error: No answer. Whether it took effect is unknown. Do not repeat it; check, or tell the user.","images":[],"tool_calls":[],"tool_call_id":"call_4e68f9f709cdd0b9ec4e7719","outcome":"unknown","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_e5244b6e2ebe872f8cfeba45',3,'{"role":"assistant","content":"Unsure.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_42677cd7d11ea37ec2854c92',2,'{"role":"tool","content":"Unsure.","images":[],"tool_calls":[],"tool_call_id":"call_e5244b6e2ebe872f8cfeba45","outcome":"success","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_42677cd7d11ea37ec2854c92',3,'{"role":"assistant","content":"Unsure.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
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
INSERT INTO "mainspring_runs" VALUES('run_712bf7c4c58f99996276e1d4',NULL,'paid','ann','paused',0,4,1.79907796478016495699e+09,1.79907796481515407562e+09,'{"info":{"run_id":"run_712bf7c4c58f99996276e1d4","agent":"default","principal":{"id":"ann","roles":["customer"]},"conversation_id":"paid","parent_run_id":null},"messages":[],"status":"paused","epoch":0,"steps":2,"calls_made":5,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.03481873700002325,"started":[],"pending":[{"name":"pay","arguments":{"to":"cy","amount":700},"id":"call_5e3a6e3dfa6551aedd0519a6","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"decisions":{},"previews":{},"found_tools":[],"output_schema":null,"error":null,"created_at":1799077964.780165}');
INSERT INTO "mainspring_runs" VALUES('run_dfcd0c80447f2d6e9d607548','run_712bf7c4c58f99996276e1d4',NULL,'ann','completed',0,6,1.79907796479495763778e+09,1.7990779648105039597e+09,'{"info":{"run_id":"run_dfcd0c80447f2d6e9d607548","agent":"billing","principal":{"id":"ann","roles":["customer"]},"conversation_id":null,"parent_run_id":"run_712bf7c4c58f99996276e1d4"},"messages":[],"status":"completed","epoch":0,"steps":3,"calls_made":3,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.015365713999926811,"started":[],"pending":[],"decisions":{},"previews":{},"found_tools":[],"output_schema":null,"error":null,"created_at":1799077964.7949576}');
INSERT INTO "mainspring_runs" VALUES('run_af69c50897f0b63ec747c113','run_dfcd0c80447f2d6e9d607548',NULL,'ann','completed',0,4,1.79907796480254292487e+09,1.79907796480764794349e+09,'{"info":{"run_id":"run_af69c50897f0b63ec747c113","agent":"clerk","principal":{"id":"ann","roles":["customer"]},"conversation_id":null,"parent_run_id":"run_dfcd0c80447f2d6e9d607548"},"messages":[],"status":"completed","epoch":0,"steps":2,"calls_made":1,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.004919470999993791,"started":[],"pending":[],"decisions":{},"previews":{},"found_tools":[],"output_schema":null,"error":null,"created_at":1799077964.802543}');
INSERT INTO "mainspring_runs" VALUES('run_42677cd7d11ea37ec2854c92',NULL,'doubt','ann','completed',0,4,1.79907796483232927317e+09,1.79907796485246896742e+09,'{"info":{"run_id":"run_42677cd7d11ea37ec2854c92","agent":"default","principal":{"id":"ann","roles":["customer"]},"conversation_id":"doubt","parent_run_id":null},"messages":[],"status":"completed","epoch":0,"steps":2,"calls_made":2,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.01996951999990415,"started":[],"pending":[],"decisions":{},"previews":{},"found_tools":[],"output_schema":null,"error":null,"created_at":1799077964.8323293}');
INSERT INTO "mainspring_runs" VALUES('run_e5244b6e2ebe872f8cfeba45','run_42677cd7d11ea37ec2854c92',NULL,'ann','completed',0,4,1.79907796484259819985e+09,1799077964.84709,'{"info":{"run_id":"run_e5244b6e2ebe872f8cfeba45","agent":"billing","principal":{"id":"ann","roles":["customer"]},"conversation_id":null,"parent_run_id":"run_42677cd7d11ea37ec2854c92"},"messages":[],"status":"completed","epoch":0,"steps":2,"calls_made":1,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.004355643000053533,"started":[],"pending":[],"decisions":{},"previews":{},"found_tools":[],"output_schema":null,"error":null,"created_at":1799077964.8425982}');
CREATE TABLE mainspring_schema (
	version INTEGER NOT NULL
);
INSERT INTO "mainspring_schema" VALUES(1);
CREATE INDEX ix_mainspring_conversations_owner ON mainspring_conversations (owner, updated_at);
CREATE INDEX ix_mainspring_conversations_updated_at ON mainspring_conversations (updated_at);
CREATE UNIQUE INDEX ix_mainspring_messages_run ON mainspring_messages (conversation_id, run_id, position);
CREATE INDEX ix_mainspring_runs_parent_id ON mainspring_runs (parent_id);
CREATE INDEX ix_mainspring_runs_owner ON mainspring_runs (owner, created_at);
CREATE INDEX ix_mainspring_runs_created_at ON mainspring_runs (created_at);
CREATE INDEX ix_mainspring_runs_status ON mainspring_runs (status, created_at);
CREATE INDEX ix_mainspring_runs_conversation ON mainspring_runs (conversation_id, status);
CREATE INDEX ix_mainspring_jobs_run_id ON mainspring_jobs (run_id);
CREATE INDEX ix_mainspring_audit_run_id ON mainspring_audit (run_id);
CREATE INDEX ix_mainspring_audit_time ON mainspring_audit (time);
CREATE INDEX ix_mainspring_audit_call_id ON mainspring_audit (call_id);
CREATE INDEX ix_mainspring_audit_principal ON mainspring_audit (principal);
CREATE INDEX ix_mainspring_audit_conversation_id ON mainspring_audit (conversation_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('mainspring_audit',13);
COMMIT;
