libdaemon_a_SOURCES += \
	daemon/store/backup.c daemon/store/backup.h \
	daemon/store/blobs/blob.c \
	daemon/store/blobs/integrity.c daemon/store/blobs/integrity.h \
	daemon/store/blobs/manifest.c daemon/store/blobs/manifest.h \
	daemon/store/catalogue/catalogue.h \
	daemon/store/catalogue/decimal32.h \
	daemon/store/catalogue/layout.c \
	daemon/store/catalogue/reader.c \
	daemon/store/catalogue/segment.c daemon/store/catalogue/segment.h \
	daemon/store/catalogue/writer.c \
	daemon/store/database/checksum.c daemon/store/database/checksum.h \
	daemon/store/database/commit_marker.c daemon/store/database/commit_marker.h \
	daemon/store/database/database.c daemon/store/database/database.h \
	daemon/store/database/reserve.c daemon/store/database/reserve.h \
	daemon/store/database/row_checksums.c daemon/store/database/row_checksums.h \
	daemon/store/database/schema.c daemon/store/database/schema.h \
	daemon/store/database/statement.c daemon/store/database/statement.h \
	daemon/store/database/wal.c daemon/store/database/wal.h \
	daemon/store/garbage_collection.c daemon/store/garbage_collection.h \
	daemon/store/index.c daemon/store/index.h \
	daemon/store/object_cache.c daemon/store/object_cache.h \
	daemon/store/records/account.c daemon/store/records/account.h \
	daemon/store/records/append_record.c daemon/store/records/append_record.h \
	daemon/store/records/job_record.c daemon/store/records/job_record.h \
	daemon/store/resource.c daemon/store/resource.h \
	daemon/store/snapshot.c daemon/store/snapshot.h \
	daemon/store/store.c daemon/store/store.h \
	daemon/store/store_state.h \
	daemon/store/transaction/commit.c \
	daemon/store/transaction/transaction_state.h \
	daemon/store/write_transaction.c daemon/store/write_transaction.h
