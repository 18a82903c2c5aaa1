BEGIN TRANSACTION;
CREATE TABLE cells (
    variant TEXT, version TEXT, op TEXT, dtype TEXT, passed INTEGER, failed INTEGER,
    lacking INTEGER, PRIMARY KEY (variant, version, op, dtype)
);
INSERT INTO "cells" VALUES('tvm','0.27.0.post1','add.Tensor','float32',1,0,0);
INSERT INTO "cells" VALUES('tvm','0.27.0.post1','div.Tensor','float32',5,0,0);
INSERT INTO "cells" VALUES('tvm','0.27.0.post1','gelu','float32',4,0,0);
CREATE TABLE failures (id INTEGER PRIMARY KEY AUTOINCREMENT, spec TEXT, details TEXT);
CREATE TABLE findings (
    id TEXT PRIMARY KEY, target TEXT, spec TEXT, key TEXT, signature TEXT, verdict TEXT,
    title TEXT, status TEXT, reason TEXT, hits INTEGER, first_seen REAL, reduced INTEGER,
    confirmed INTEGER, details TEXT
);
INSERT INTO "findings" VALUES('0fa299cc','tvm','tvm','mismatch|values|add|alpha,scalar','mismatch|values','mismatch','add (alpha, scalar) gives 1.0, expected 2.0','new','',1,1798182277.96013,1,1,'{"outcome":{"verdict":"mismatch","detail":"output 0: 1 of 1 elements differ; at [0] got 1.0, expected 2.0 (2.1e+06 times what rounding allows)","stage":"run","signature":"mismatch|values","log":"","difference":{"kind":"values","place":"output","index":0,"expected":"2.0","actual":"1.0","binding":0,"wrong":1,"total":1,"position":[0],"excess":2097152.0,"eager_error":0.0,"target_error":1.0,"tolerance":4.76837158203125e-07,"whole":true},"static":false},"what_matters":["fails with float32, float64 and float16 alike","any shape","any values"],"needs":[],"where":"TVM''s importer or its default build: no optimising pass is needed","project":"","ops_before":2,"ops_after":1,"elements":1,"checks":12,"finished":true,"reproduced":[2,2],"repro_output":"AssertionError: Tensor-likes are not close!","environment":{"python":"3.11.7","packages":{"apache-tvm":"0.27.0.post1","torch":"2.13.0+cpu","numpy":"2.4.6"},"os":"Linux 7.3.0-fc-v793","architecture":"x86_64","cpu":"AMD EPYC, AVX512, 2 cores"},"nonfinite":false,"signatures":["mismatch|values"],"triggers":[[["add",["alpha","scalar"]]]]}');
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT);
INSERT INTO "state" VALUES('seed','1');
INSERT INTO "state" VALUES('cursors','{"1 tvm": 64}');
INSERT INTO "state" VALUES('totals','{"seconds": 187.97023231000003, "verdicts": {"tvm": {"unsupported": 7, "crash": 2, "ok": 9, "mismatch": 2}}}');
INSERT INTO "state" VALUES('odds','{"tvm,decompose=off": {"aee001c3/0": [1, 0], "0fa299cc/0": [1, 0]}, "tvm": {"aee001c3/0": [1, 0], "0fa299cc/0": [1, 0], "263d0f36/0": [1, 0]}}');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('failures',4);
COMMIT;
PRAGMA user_version = 1;
