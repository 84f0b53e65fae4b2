libdaemon_a_SOURCES += \
	daemon/table/batch_reader.c daemon/table/batch_reader.h \
	daemon/table/cast.c daemon/table/cast.h \
	daemon/table/condition.c daemon/table/condition.h \
	daemon/table/filter.c daemon/table/filter.h \
	daemon/table/format.c daemon/table/format.h \
	daemon/table/histogram/axis.c daemon/table/histogram/axis.h \
	daemon/table/histogram/histogram.c daemon/table/histogram/histogram.h \
	daemon/table/histogram/statistics.c daemon/table/histogram/statistics.h \
	daemon/table/io/fits_file.c daemon/table/io/fits_file.h \
	daemon/table/io/hdf5_file.c daemon/table/io/hdf5_file.h \
	daemon/table/io/npy_header.c daemon/table/io/npy_header.h \
	daemon/table/ipc.c daemon/table/ipc.h \
	daemon/table/read/binary/fits.c \
	daemon/table/read/binary/hdf5.c \
	daemon/table/read/binary/hdf5_datasets.c daemon/table/read/binary/hdf5_datasets.h \
	daemon/table/read/binary/hdf5_metadata.c daemon/table/read/binary/hdf5_metadata.h \
	daemon/table/read/binary/npy.c \
	daemon/table/read/binary/record_field.c daemon/table/read/binary/record_field.h \
	daemon/table/read/binary/record_reader.c daemon/table/read/binary/record_reader.h \
	daemon/table/read/column_yaml.c daemon/table/read/column_yaml.h \
	daemon/table/read/gzip.c \
	daemon/table/read/input.h \
	daemon/table/read/json/reader.c \
	daemon/table/read/json/scanner.c daemon/table/read/json/scanner.h \
	daemon/table/read/mask.c daemon/table/read/mask.h \
	daemon/table/read/options.c \
	daemon/table/read/sandbox.c \
	daemon/table/read/schema.c daemon/table/read/schema.h \
	daemon/table/read/votable/reader.c \
	daemon/table/read/votable/row_decoder.c daemon/table/read/votable/row_decoder.h \
	daemon/table/summary.c daemon/table/summary.h \
	daemon/table/table.c daemon/table/table.h \
	daemon/table/text/comment_header.c daemon/table/text/comment_header.h \
	daemon/table/text/declared_formats.c daemon/table/text/declared_formats.h \
	daemon/table/text/dialect_detection.c daemon/table/text/dialect_detection.h \
	daemon/table/text/header_detection.c daemon/table/text/header_detection.h \
	daemon/table/text/line_sample.c daemon/table/text/line_sample.h \
	daemon/table/text/parse/block.c daemon/table/text/parse/block.h \
	daemon/table/text/parse/cell.c daemon/table/text/parse/cell.h \
	daemon/table/text/parse/parallel_parser.c daemon/table/text/parse/parallel_parser.h \
	daemon/table/text/parse/plain_number.c daemon/table/text/parse/plain_number.h \
	daemon/table/text/parse/scanner.c daemon/table/text/parse/scanner.h \
	daemon/table/text/reader.c \
	daemon/table/text/rockstar_units.c daemon/table/text/rockstar_units.h \
	daemon/table/text/totals_row.c daemon/table/text/totals_row.h \
	daemon/table/text/type_inference.c daemon/table/text/type_inference.h \
	daemon/table/unicode.c daemon/table/unicode.h \
	daemon/table/unit.h \
	daemon/table/units.c daemon/table/units.h \
	daemon/table/write/csv.c \
	daemon/table/write/fits.c \
	daemon/table/write/formats.c \
	daemon/table/write/hdf5.c \
	daemon/table/write/json.c \
	daemon/table/write/npy.c \
	daemon/table/write/real_text.c daemon/table/write/real_text.h \
	daemon/table/write/record_writer.c daemon/table/write/record_writer.h \
	daemon/table/write/row_writer.c daemon/table/write/row_writer.h \
	daemon/table/write/votable.c \
	daemon/table/write/writers.h
