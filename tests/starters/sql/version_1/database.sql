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
CREATE TABLE mainspring_conversations (
	id TEXT NOT NULL, 
	owner TEXT, 
	title TEXT NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "mainspring_conversations" VALUES('doubt','ann','付款',1.79907583554086112978e+09);
INSERT INTO "mainspring_conversations" VALUES('paused','ann','Pay three.',1.79907583554642224311e+09);
INSERT INTO "mainspring_conversations" VALUES('delegated','ann','Delegate.',1.79907583556304740907e+09);
INSERT INTO "mainspring_conversations" VALUES('default','ann','Pay the usual.',1.79907583557529950147e+09);
INSERT INTO "mainspring_conversations" VALUES('crashed','ann','Crash.',1.79907583558059883119e+09);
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
INSERT INTO "mainspring_messages" VALUES(1,'doubt','run_aca6b5f3dbfc8d43639826d4',0,'{"role":"user","content":"付款","images":[{"url":"data:image/png;base64,AAAA"}],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_messages" VALUES(2,'doubt','run_aca6b5f3dbfc8d43639826d4',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"pay","arguments":{"to":"lost","amount":1},"id":"call_0bede6af83c3f7c5239e7ff2","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_messages" VALUES(3,'doubt','run_aca6b5f3dbfc8d43639826d4',2,'{"role":"tool","content":"Error: Lost. Whether it took effect is unknown. Do not repeat it; check, or tell the user.","images":[],"tool_calls":[],"tool_call_id":"call_0bede6af83c3f7c5239e7ff2","outcome":"unknown","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_messages" VALUES(4,'doubt','run_aca6b5f3dbfc8d43639826d4',3,'{"role":"assistant","content":"不确定。","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
CREATE TABLE mainspring_run_messages (
	run_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (run_id, position)
);
INSERT INTO "mainspring_run_messages" VALUES('run_aca6b5f3dbfc8d43639826d4',0,'{"role":"user","content":"付款","images":[{"url":"data:image/png;base64,AAAA"}],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_aca6b5f3dbfc8d43639826d4',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"pay","arguments":{"to":"lost","amount":1},"id":"call_0bede6af83c3f7c5239e7ff2","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_aca6b5f3dbfc8d43639826d4',2,'{"role":"tool","content":"Error: Lost. Whether it took effect is unknown. Do not repeat it; check, or tell the user.","images":[],"tool_calls":[],"tool_call_id":"call_0bede6af83c3f7c5239e7ff2","outcome":"unknown","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_aca6b5f3dbfc8d43639826d4',3,'{"role":"assistant","content":"不确定。","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_1573be6303354382072ea0cd',0,'{"role":"user","content":"Pay three.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_1573be6303354382072ea0cd',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"pay","arguments":{"to":"ann","amount":1},"id":"call_b60fc1b5a311c2feef58bf0b","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_1573be6303354382072ea0cd',2,'{"role":"tool","content":"Paid ann.","images":[],"tool_calls":[],"tool_call_id":"call_b60fc1b5a311c2feef58bf0b","outcome":"success","provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_1573be6303354382072ea0cd',3,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"pay","arguments":{"to":"bob","amount":700},"id":"call_01b8743797bd6f2dcd9a8452","provider_id":null,"raw":null,"error":null,"provider_fields":null},{"name":"pay","arguments":{"to":"cy","amount":800},"id":"call_4e7d7c5bbc48805bbca55545","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_6556810b991ebbbe9517a318',0,'{"role":"user","content":"Delegate.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_6556810b991ebbbe9517a318',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"billing","arguments":{"task":"Pay dee."},"id":"call_5baa37be604446fb894000d1","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_5baa37be604446fb894000d1',0,'{"role":"user","content":"Pay dee.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_5baa37be604446fb894000d1',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"pay","arguments":{"to":"dee","amount":900},"id":"call_eae89474453113b62e9d8eb5","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_c79a262b7a24747047a94366',0,'{"role":"user","content":"Pay the usual.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_c79a262b7a24747047a94366',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"pay","arguments":{"to":"eve"},"id":"call_689c30241c7d23b11e2cbfcf","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_a12d34c379bda52300244d20',0,'{"role":"user","content":"Crash.","images":[],"tool_calls":[],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
INSERT INTO "mainspring_run_messages" VALUES('run_a12d34c379bda52300244d20',1,'{"role":"assistant","content":"","images":[],"tool_calls":[{"name":"pay","arguments":{"to":"crash","amount":1},"id":"call_c37ea48da771232845d63a90","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"tool_call_id":null,"outcome":null,"provider":null,"reasoning":null,"transcript":null}');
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
INSERT INTO "mainspring_runs" VALUES('run_aca6b5f3dbfc8d43639826d4',NULL,'doubt','ann','completed',0,4,1.79907583552282214164e+09,1.79907583554316616051e+09,'{"info":{"run_id":"run_aca6b5f3dbfc8d43639826d4","agent":"default","principal":{"id":"ann","roles":["customer"]},"conversation_id":"doubt","parent_run_id":null},"messages":[],"status":"completed","epoch":0,"steps":2,"calls_made":1,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.02013424100005068,"started":[],"pending":[],"decisions":{},"previews":{},"found_tools":[],"output_schema":null,"error":null,"created_at":1799075835.5228221}');
INSERT INTO "mainspring_runs" VALUES('run_1573be6303354382072ea0cd',NULL,'paused','ann','paused',1,4,1.79907583554476237295e+09,1.79907583555980849269e+09,'{"info":{"run_id":"run_1573be6303354382072ea0cd","agent":"default","principal":{"id":"ann","roles":["customer"]},"conversation_id":"paused","parent_run_id":null},"messages":[],"status":"paused","epoch":0,"steps":2,"calls_made":3,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.009590948000095523,"started":[],"pending":[{"name":"pay","arguments":{"to":"bob","amount":700},"id":"call_01b8743797bd6f2dcd9a8452","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"decisions":{"call_4e7d7c5bbc48805bbca55545":{"approved":false,"reason":"Too much.","by":{"id":"boss","roles":[]}}},"previews":{},"found_tools":[],"output_schema":null,"error":null,"created_at":1799075835.5447624}');
INSERT INTO "mainspring_runs" VALUES('run_6556810b991ebbbe9517a318',NULL,'delegated','ann','paused',0,2,1.79907583556120967858e+09,1.79907583557204103471e+09,'{"info":{"run_id":"run_6556810b991ebbbe9517a318","agent":"default","principal":{"id":"ann","roles":["customer"]},"conversation_id":"delegated","parent_run_id":null},"messages":[],"status":"paused","epoch":0,"steps":1,"calls_made":2,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.01066235799999049,"started":[],"pending":[{"name":"pay","arguments":{"to":"dee","amount":900},"id":"call_eae89474453113b62e9d8eb5","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"decisions":{},"previews":{},"found_tools":[],"output_schema":null,"error":null,"created_at":1799075835.5612097}');
INSERT INTO "mainspring_runs" VALUES('run_5baa37be604446fb894000d1','run_6556810b991ebbbe9517a318',NULL,'ann','paused',0,2,1.79907583556818103784e+09,1.79907583556997776033e+09,'{"info":{"run_id":"run_5baa37be604446fb894000d1","agent":"billing","principal":{"id":"ann","roles":["customer"]},"conversation_id":null,"parent_run_id":"run_6556810b991ebbbe9517a318"},"messages":[],"status":"paused","epoch":0,"steps":1,"calls_made":1,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.0015914699997665593,"started":[],"pending":[{"name":"pay","arguments":{"to":"dee","amount":900},"id":"call_eae89474453113b62e9d8eb5","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"decisions":{},"previews":{},"found_tools":[],"output_schema":null,"error":null,"created_at":1799075835.568181}');
INSERT INTO "mainspring_runs" VALUES('run_c79a262b7a24747047a94366',NULL,'default','ann','paused',0,2,1.79907583557357072827e+09,1.79907583557785677908e+09,'{"info":{"run_id":"run_c79a262b7a24747047a94366","agent":"default","principal":{"id":"ann","roles":["customer"]},"conversation_id":"default","parent_run_id":null},"messages":[],"status":"paused","epoch":0,"steps":1,"calls_made":1,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.004110545000003185,"started":[],"pending":[{"name":"pay","arguments":{"to":"eve"},"id":"call_689c30241c7d23b11e2cbfcf","provider_id":null,"raw":null,"error":null,"provider_fields":null}],"decisions":{},"previews":{},"found_tools":[],"output_schema":null,"error":null,"created_at":1799075835.5735707}');
INSERT INTO "mainspring_runs" VALUES('run_a12d34c379bda52300244d20',NULL,'crashed','ann','running',0,2,1.79907583557924079893e+09,1.79907583558426547049e+09,'{"info":{"run_id":"run_a12d34c379bda52300244d20","agent":"default","principal":{"id":"ann","roles":["customer"]},"conversation_id":"crashed","parent_run_id":null},"messages":[],"status":"running","epoch":0,"steps":1,"calls_made":1,"corrections":0,"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"reasoning_tokens":0,"cost":0.0},"elapsed":0.004805539999779285,"started":["call_c37ea48da771232845d63a90"],"pending":[],"decisions":{},"previews":{},"found_tools":[],"output_schema":null,"error":null,"created_at":1799075835.5792408}');
CREATE TABLE mainspring_schema (
	version INTEGER NOT NULL
);
INSERT INTO "mainspring_schema" VALUES(1);
CREATE INDEX ix_mainspring_conversations_owner ON mainspring_conversations (owner, updated_at);
CREATE INDEX ix_mainspring_conversations_updated_at ON mainspring_conversations (updated_at);
CREATE UNIQUE INDEX ix_mainspring_messages_run ON mainspring_messages (conversation_id, run_id, position);
CREATE INDEX ix_mainspring_runs_conversation ON mainspring_runs (conversation_id, status);
CREATE INDEX ix_mainspring_runs_parent_id ON mainspring_runs (parent_id);
CREATE INDEX ix_mainspring_runs_created_at ON mainspring_runs (created_at);
CREATE INDEX ix_mainspring_runs_owner ON mainspring_runs (owner, created_at);
CREATE INDEX ix_mainspring_runs_status ON mainspring_runs (status, created_at);
CREATE INDEX ix_mainspring_jobs_run_id ON mainspring_jobs (run_id);
CREATE INDEX ix_mainspring_audit_run_id ON mainspring_audit (run_id);
CREATE INDEX ix_mainspring_audit_time ON mainspring_audit (time);
CREATE INDEX ix_mainspring_audit_call_id ON mainspring_audit (call_id);
CREATE INDEX ix_mainspring_audit_principal ON mainspring_audit (principal);
CREATE INDEX ix_mainspring_audit_conversation_id ON mainspring_audit (conversation_id);
DELETE FROM "sqlite_sequence";
COMMIT;
