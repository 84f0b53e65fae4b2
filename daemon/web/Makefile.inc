libdaemon_a_SOURCES += \
	daemon/web/module.c

WEB_PATTERNS = index.html */*.js */*.css */*.svg
WEB_FILES = $(patsubst $(srcdir)/daemon/web/%,%,\
	$(sort $(wildcard $(WEB_PATTERNS:%=$(srcdir)/daemon/web/%))))
EXTRA_DIST += $(WEB_FILES:%=daemon/web/%) daemon/web/.eslintrc.json

# A macro cannot expand to #embed, so this rule writes one directive for each file. It runs on every
# build, and changes its output only when a file is added or removed.
BUILT_SOURCES += generated/web_files.inc
CLEANFILES += generated/web_files.inc
.PHONY: list-web-files
generated/web_files.inc: list-web-files
	@$(MKDIR_P) generated
	@printf '{"%s", (const unsigned char[]){\n#embed "%s"\n, 0}},\n' library/chart.js '$(CHART_JS)' \
		$(foreach file,$(WEB_FILES),$(file) daemon/web/$(file)) >$@.tmp
	@cmp -s $@.tmp $@ && rm $@.tmp || mv $@.tmp $@
