libdaemon_a_SOURCES += \
	daemon/derive/column_index.c daemon/derive/column_index.h \
	daemon/derive/history/forest.c daemon/derive/history/forest.h \
	daemon/derive/history/history.c daemon/derive/history/history.h \
	daemon/derive/history/tree_links.c daemon/derive/history/tree_links.h \
	daemon/derive/import/allowlist.c daemon/derive/import/allowlist.h \
	daemon/derive/import/download.c daemon/derive/import/download.h \
	daemon/derive/import/fetcher.c daemon/derive/import/fetcher.h \
	daemon/derive/import/import.c daemon/derive/import/import.h \
	daemon/derive/import/tap.c daemon/derive/import/tap.h \
	daemon/derive/import/tng.c daemon/derive/import/tng.h \
	daemon/derive/import/url.c daemon/derive/import/url.h \
	daemon/derive/import/virgo.c daemon/derive/import/virgo.h \
	daemon/derive/paper/backend.h \
	daemon/derive/paper/config.c daemon/derive/paper/config.h \
	daemon/derive/paper/queries.c daemon/derive/paper/queries.h \
	daemon/derive/paper/study.c daemon/derive/paper/study.h \
	daemon/derive/provenance.h \
	daemon/derive/sql/case_collisions.c daemon/derive/sql/case_collisions.h \
	daemon/derive/sql/functions.c daemon/derive/sql/functions.h \
	daemon/derive/sql/memory_budget.c daemon/derive/sql/memory_budget.h \
	daemon/derive/sql/query_state.h \
	daemon/derive/sql/result.c daemon/derive/sql/result.h \
	daemon/derive/sql/scan/input.c daemon/derive/sql/scan/input.h \
	daemon/derive/sql/scan/materialized_rows.c daemon/derive/sql/scan/materialized_rows.h \
	daemon/derive/sql/scan/scan_plan.c daemon/derive/sql/scan/scan_plan.h \
	daemon/derive/sql/scan/virtual_table.c daemon/derive/sql/scan/virtual_table.h \
	daemon/derive/sql/session.c daemon/derive/sql/session.h \
	daemon/derive/sql/spill_vfs.c daemon/derive/sql/spill_vfs.h \
	daemon/derive/sql/sql.c daemon/derive/sql/sql.h \
	daemon/derive/sql/table_probe.c daemon/derive/sql/table_probe.h \
	daemon/derive/sql/tokenizer.c daemon/derive/sql/tokenizer.h \
	daemon/derive/synthetic/galaxy.c daemon/derive/synthetic/galaxy.h \
	daemon/derive/synthetic/tables.c daemon/derive/synthetic/tables.h \
	daemon/derive/synthetic/universe.c daemon/derive/synthetic/universe.h
