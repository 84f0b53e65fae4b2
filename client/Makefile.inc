bin_PROGRAMS += client/cosmoctl
client_cosmoctl_SOURCES = \
	client/actions/download.c client/actions/download.h \
	client/actions/job_wait.c client/actions/job_wait.h \
	client/actions/profile.c client/actions/profile.h \
	client/actions/request.c client/actions/request.h \
	client/cli/command.c client/cli/command.h \
	client/cli/completion.c client/cli/completion.h \
	client/cli/error_hints.c client/cli/error_hints.h \
	client/cli/help.c client/cli/help.h \
	client/cli/invocation.c client/cli/invocation.h \
	client/cli/manual.c client/cli/manual.h \
	client/cli/pairs.c client/cli/pairs.h \
	client/cli/values.c client/cli/values.h \
	client/commands/accounts.c client/commands/accounts.h \
	client/commands/catalogues.c client/commands/catalogues.h \
	client/commands/chains.c client/commands/chains.h \
	client/commands/derive.c client/commands/derive.h \
	client/commands/manage.c client/commands/manage.h \
	client/commands/models.c client/commands/models.h \
	client/commands/paper.c client/commands/paper.h \
	client/commands/position_options.h \
	client/commands/program.c client/commands/program.h \
	client/http/connection.c client/http/connection.h \
	client/http/curl_command.c client/http/curl_command.h \
	client/http/request_target.c client/http/request_target.h \
	client/http/resumption.c client/http/resumption.h \
	client/main.c \
	client/output/job_views.c client/output/job_views.h \
	client/output/output_file.c client/output/output_file.h \
	client/output/render.c client/output/render.h \
	client/output/terminal.c client/output/terminal.h \
	client/output/views.c client/output/views.h \
	client/output/warnings.c client/output/warnings.h
client_cosmoctl_LDFLAGS = $(LINKER_FLAGS)
client_cosmoctl_LDADD = $(COMMON_LIBS) $(CURL_LIBS)
client_cosmoctl_DEPENDENCIES = libcommon.a

nodist_man1_MANS = client/cosmoctl.1
CLEANFILES += client/cosmoctl.1
client/cosmoctl.1: client/cosmoctl
	$(AM_V_GEN)client/cosmoctl manual >$@.tmp && mv $@.tmp $@

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = client/completion/cosmoctl
zshcompletiondir = $(datadir)/zsh/vendor-completions
dist_zshcompletion_DATA = client/completion/_cosmoctl
