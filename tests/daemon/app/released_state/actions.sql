BEGIN TRANSACTION;
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('0ab7ab55-cf3a-485e-8136-3b3e1d8d960d','1',1798715227000,1798715227000,'clinicline');
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
INSERT INTO "operation_outputs" VALUES('48967ef35871-cancel-1.1',1,'attempt','gASJLg==',NULL,NULL,1798715227890,1798715227893,'py_pickle','clinicline',1798715227000);
INSERT INTO "operation_outputs" VALUES('48967ef35871-cancel-1.1',2,'DBOS.sleep','1798715228.9991837',NULL,NULL,1798715227998,1798715228999,'portable_json','clinicline',1798715228000);
INSERT INTO "operation_outputs" VALUES('921319c92ffb-book-1.1',1,'attempt','gASJLg==',NULL,NULL,1798715227942,1798715227955,'py_pickle','clinicline',1798715228000);
INSERT INTO "operation_outputs" VALUES('921319c92ffb-book-1.1',2,'DBOS.sleep','1798715229.179885',NULL,NULL,1798715228179,1798715229179,'portable_json','clinicline',1798715228000);
INSERT INTO "operation_outputs" VALUES('handoff-419d77519a7b-1-5',1,'post_handoff','gASILg==',NULL,NULL,1798715228438,1798715228485,'py_pickle','clinicline',1798715228000);
INSERT INTO "operation_outputs" VALUES('48967ef35871-cancel-1.1',3,'attempt','gASJLg==',NULL,NULL,1798715229026,1798715229074,'py_pickle','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('48967ef35871-cancel-1.1',4,'DBOS.sleep','1798715231.2067127',NULL,NULL,1798715229206,1798715231206,'portable_json','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('921319c92ffb-book-1.1',3,'attempt','gASJLg==',NULL,NULL,1798715229180,1798715229219,'py_pickle','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('419d77519a7b-pharmacy-1.1',1,'attempt','gASJLg==',NULL,NULL,1798715228078,1798715229202,'py_pickle','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('handoff-bda536fae6ef-1',1,'post_handoff','gASJLg==',NULL,NULL,1798715228322,1798715229378,'py_pickle','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('419d77519a7b-pharmacy-1.1',2,'DBOS.sleep','1798715230.3806572',NULL,NULL,1798715229380,1798715230380,'portable_json','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('f652cb686c03-escalate-of-a84b4e7f08',1,'attempt','gASJLg==',NULL,NULL,1798715228118,1798715229379,'py_pickle','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('921319c92ffb-book-1.1',4,'DBOS.sleep','1798715231.3507528',NULL,NULL,1798715229342,1798715231350,'portable_json','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('handoff-bda536fae6ef-1',2,'DBOS.sleep','1798715230.4050329',NULL,NULL,1798715229404,1798715230405,'portable_json','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('handoff-921319c92ffb-1-7',1,'post_handoff','gASJLg==',NULL,NULL,1798715228268,1798715229248,'py_pickle','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('handoff-921319c92ffb-1-7',2,'DBOS.sleep','1798715230.5515118',NULL,NULL,1798715229550,1798715230551,'portable_json','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('f652cb686c03-escalate-of-a84b4e7f08',2,'DBOS.sleep','1798715230.5373776',NULL,NULL,1798715229466,1798715230537,'portable_json','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('alert-aa70fc52cbe5',1,'post_alert','gASJLg==',NULL,NULL,1798715228238,1798715228948,'py_pickle','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('alert-aa70fc52cbe5',2,'DBOS.sleep','1798715230.695706',NULL,NULL,1798715229694,1798715230695,'portable_json','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('handoff-48967ef35871-1-5',1,'post_handoff','gASJLg==',NULL,NULL,1798715228682,1798715229418,'py_pickle','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('handoff-48967ef35871-1-5',2,'DBOS.sleep','1798715230.798987',NULL,NULL,1798715229797,1798715230798,'portable_json','clinicline',1798715229000);
INSERT INTO "operation_outputs" VALUES('handoff-bda536fae6ef-1',3,'post_handoff','gASJLg==',NULL,NULL,1798715230405,1798715230600,'py_pickle','clinicline',1798715230000);
INSERT INTO "operation_outputs" VALUES('handoff-bda536fae6ef-1',4,'DBOS.sleep','1798715232.6589496',NULL,NULL,1798715230658,1798715232658,'portable_json','clinicline',1798715230000);
INSERT INTO "operation_outputs" VALUES('419d77519a7b-pharmacy-1.1',3,'attempt','gASJLg==',NULL,NULL,1798715230381,1798715230692,'py_pickle','clinicline',1798715230000);
INSERT INTO "operation_outputs" VALUES('419d77519a7b-pharmacy-1.1',4,'DBOS.sleep','1798715232.8192027',NULL,NULL,1798715230818,1798715232819,'portable_json','clinicline',1798715230000);
INSERT INTO "operation_outputs" VALUES('handoff-921319c92ffb-1-7',3,'post_handoff','gASJLg==',NULL,NULL,1798715230581,1798715230966,'py_pickle','clinicline',1798715230000);
INSERT INTO "operation_outputs" VALUES('handoff-921319c92ffb-1-7',4,'DBOS.sleep','1798715233.0367048',NULL,NULL,1798715231036,1798715233036,'portable_json','clinicline',1798715231000);
INSERT INTO "operation_outputs" VALUES('f652cb686c03-escalate-of-a84b4e7f08',3,'attempt','gASJLg==',NULL,NULL,1798715230539,1798715231074,'py_pickle','clinicline',1798715231000);
INSERT INTO "operation_outputs" VALUES('f652cb686c03-escalate-of-a84b4e7f08',4,'DBOS.sleep','1798715233.1112216',NULL,NULL,1798715231110,1798715233111,'portable_json','clinicline',1798715231000);
INSERT INTO "operation_outputs" VALUES('alert-aa70fc52cbe5',3,'post_alert','gASJLg==',NULL,NULL,1798715230704,1798715231120,'py_pickle','clinicline',1798715231000);
INSERT INTO "operation_outputs" VALUES('handoff-48967ef35871-1-5',3,'post_handoff','gASJLg==',NULL,NULL,1798715230811,1798715231138,'py_pickle','clinicline',1798715231000);
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('48967ef35871-cancel-1.1','gASVMwAAAAAAAAB9lCiMBGFyZ3OUjBc0ODk2N2VmMzU4NzEtY2FuY2VsLTEuMZSFlIwGa3dhcmdzlH2UdS4=',1798715227000);
INSERT INTO "workflow_input" VALUES('921319c92ffb-book-1.1','gASVMQAAAAAAAAB9lCiMBGFyZ3OUjBU5MjEzMTljOTJmZmItYm9vay0xLjGUhZSMBmt3YXJnc5R9lHUu',1798715227000);
INSERT INTO "workflow_input" VALUES('419d77519a7b-pharmacy-1.1','gASVNQAAAAAAAAB9lCiMBGFyZ3OUjBk0MTlkNzc1MTlhN2ItcGhhcm1hY3ktMS4xlIWUjAZrd2FyZ3OUfZR1Lg==',1798715228000);
INSERT INTO "workflow_input" VALUES('f652cb686c03-escalate-of-a84b4e7f08','gASVPwAAAAAAAAB9lCiMBGFyZ3OUjCNmNjUyY2I2ODZjMDMtZXNjYWxhdGUtb2YtYTg0YjRlN2YwOJSFlIwGa3dhcmdzlH2UdS4=',1798715228000);
INSERT INTO "workflow_input" VALUES('alert-aa70fc52cbe5','gASVKAAAAAAAAAB9lCiMBGFyZ3OUjAxhYTcwZmM1MmNiZTWUhZSMBmt3YXJnc5R9lHUu',1798715228000);
INSERT INTO "workflow_input" VALUES('handoff-921319c92ffb-1-7','gASVLAAAAAAAAAB9lCiMBGFyZ3OUjA45MjEzMTljOTJmZmItMZRLB4aUjAZrd2FyZ3OUfZR1Lg==',1798715228000);
INSERT INTO "workflow_input" VALUES('handoff-bda536fae6ef-1','gASVKgAAAAAAAAB9lCiMBGFyZ3OUjAxiZGE1MzZmYWU2ZWaUSwGGlIwGa3dhcmdzlH2UdS4=',1798715228000);
INSERT INTO "workflow_input" VALUES('handoff-419d77519a7b-1-5','gASVLAAAAAAAAAB9lCiMBGFyZ3OUjA40MTlkNzc1MTlhN2ItMZRLBYaUjAZrd2FyZ3OUfZR1Lg==',1798715228000);
INSERT INTO "workflow_input" VALUES('handoff-48967ef35871-1-5','gASVLAAAAAAAAAB9lCiMBGFyZ3OUjA40ODk2N2VmMzU4NzEtMZRLBYaUjAZrd2FyZ3OUfZR1Lg==',1798715228000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('handoff-419d77519a7b-1-5','gAROLg==',NULL,1798715228000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('48967ef35871-cancel-1.1','PENDING','perform',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798715227000,1798715227000,'1','',NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,'51c8b73b-1e3d-4a7a-8d50-21cd9d5c6818',NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'clinicline','51c8b73b-1e3d-4a7a-8d50-21cd9d5c6818',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('921319c92ffb-book-1.1','PENDING','perform',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798715227000,1798715227000,'1','',NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,'68c888e5-6852-42b2-bc92-08894244579e',NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'clinicline','68c888e5-6852-42b2-bc92-08894244579e',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('419d77519a7b-pharmacy-1.1','PENDING','perform',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798715228000,1798715228000,'1','',NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,'27f440ac-e809-403a-a592-2e62fec05b79',NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'clinicline','27f440ac-e809-403a-a592-2e62fec05b79',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('f652cb686c03-escalate-of-a84b4e7f08','PENDING','perform',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798715228000,1798715228000,'1','',NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,'5e2e5d5c-4a7e-4090-aae5-6382b5b016ed',NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'clinicline','5e2e5d5c-4a7e-4090-aae5-6382b5b016ed',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('alert-aa70fc52cbe5','PENDING','deliver_alert',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798715228000,1798715228000,'1','',NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,'65bcbbd3-0266-4e2a-ae80-6159840422bf',NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'clinicline','65bcbbd3-0266-4e2a-ae80-6159840422bf',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('handoff-921319c92ffb-1-7','PENDING','deliver_handoff',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798715228000,1798715228000,'1','',NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,'5b1b1436-1b58-4508-b2ff-3a029020a012',NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'clinicline','5b1b1436-1b58-4508-b2ff-3a029020a012',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('handoff-bda536fae6ef-1','PENDING','deliver_handoff',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798715228000,1798715228000,'1','',NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,'78f1ea28-64d7-425c-993e-e147368c72fc',NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'clinicline','78f1ea28-64d7-425c-993e-e147368c72fc',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('handoff-419d77519a7b-1-5','SUCCESS','deliver_handoff',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798715228000,1798715228000,'1','',NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,'py_pickle',NULL,0,0,1798715228000,'null',NULL,NULL,0,'clinicline','02904b46-dbed-42e1-be6b-7832f276fca1',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('handoff-48967ef35871-1-5','PENDING','deliver_handoff',NULL,NULL,NULL,NULL,NULL,NULL,'local',1798715228000,1798715228000,'1','',NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,'ca080199-2de8-498d-85de-7a07da7cdd64',NULL,'py_pickle',NULL,0,0,NULL,'null',NULL,NULL,0,'clinicline','ca080199-2de8-498d-85de-7a07da7cdd64',NULL,NULL,NULL,NULL,NULL);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
COMMIT;
