noinst_LIBRARIES += libcommon.a
libcommon_a_SOURCES = \
	common/arena.c common/arena.h \
	common/array.c common/array.h \
	common/buffer.c common/buffer.h \
	common/error.c common/error.h \
	common/hash_map.h \
	common/macros.h \
	common/serializer.h \
	common/system/address.h \
	common/system/clock.h \
	common/system/file_descriptor.c common/system/file_descriptor.h \
	common/system/files.c common/system/files.h \
	common/system/huge_pages.h \
	common/system/log.c common/system/log.h \
	common/system/scheduling.c common/system/scheduling.h \
	common/system/usage.c common/system/usage.h \
	common/text/json.c common/text/json.h \
	common/text/number.cc common/text/number.h \
	common/text/suggestion.c common/text/suggestion.h \
	common/text/url.c common/text/url.h \
	common/warning.c common/warning.h
