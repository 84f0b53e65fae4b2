BENCHMARKS = \
	bench/birth/nbody.bench \
	bench/mesh/fft.bench \
	bench/sampler/gradient.bench \
	bench/sampler/masses.bench \
	bench/sampler/mock.bench \
	bench/table/codecs.bench
EXTRA_PROGRAMS += $(BENCHMARKS)
# yajl is needed only as the peer of the JSON scanner.
bench_table_codecs_bench_LDADD = $(LDADD) -lyajl

.PHONY: bench-programs
bench-programs: $(BENCHMARKS)
