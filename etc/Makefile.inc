dist_man_MANS += etc/cosmod.8
dist_doc_DATA = README.md etc/cosmod.conf

systemunitdir = $(prefix)/lib/systemd/system
userunitdir = $(prefix)/lib/systemd/user
systemunit_DATA = generated/system/cosmod.service
userunit_DATA = generated/user/cosmod.service
EXTRA_DIST += etc/cosmod.service.in etc/cosmod-user.service.in
CLEANFILES += $(systemunit_DATA) $(userunit_DATA)

FILL_IN_PATHS = $(AM_V_GEN)$(MKDIR_P) $(@D) && \
	sed -e 's|@bindir[@]|$(bindir)|' -e 's|@sysconfdir[@]|$(sysconfdir)|' >$@
generated/system/cosmod.service: etc/cosmod.service.in Makefile
	$(FILL_IN_PATHS) $(srcdir)/etc/cosmod.service.in
generated/user/cosmod.service: etc/cosmod-user.service.in Makefile
	$(FILL_IN_PATHS) $(srcdir)/etc/cosmod-user.service.in

# A configuration file that was modified is never overwritten or removed.
INSTALLED_SETTINGS = $(DESTDIR)$(sysconfdir)/cosmod.conf
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(sysconfdir)'
	test -e '$(INSTALLED_SETTINGS)' || $(INSTALL_DATA) $(srcdir)/etc/cosmod.conf '$(INSTALLED_SETTINGS)'
uninstall-local:
	if cmp -s $(srcdir)/etc/cosmod.conf '$(INSTALLED_SETTINGS)'; then rm '$(INSTALLED_SETTINGS)'; fi
