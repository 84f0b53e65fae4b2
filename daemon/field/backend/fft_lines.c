/* FFTW_ESTIMATE plans are identical in every process, and about as fast as measured plans if the
 * line count is a multiple of FFTW's SIMD width.
 *
 * FFTW has no SIMD codelets for prime factors above 13. If those factors of the length n multiply
 * to the radix r, each line is decimated into r interleaved subsequences of length m = n/r. FFTW
 * transforms subsequence j to Y[j], and one Cooley-Tukey step combines them, for a block of lines:
 *
 *     X[k + l m] = Σ exp(±2πi jl/r) T[j],   with T[j] = exp(±2πi jk/n) Y[j][k].
 *
 * The cosine terms depend only on T[j] + T[r − j] and the sine terms only on T[j] − T[r − j], and
 * both are shared by l and r − l, which reduces the arithmetic by a factor of four. */
#include "field/backend/fft_lines.h"

#include "common/macros.h"
#include "compute/simd.h"

#include <fftw3.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* FFTW's planner has process-wide state and is not thread safe. */
static pthread_mutex_t planner_mutex = PTHREAD_MUTEX_INITIALIZER;

constexpr size_t MAX_CODELET_FACTOR = 13;
constexpr size_t MAX_RADIX = 100; /* the step costs O(r); above this FFTW's algorithms are faster */
constexpr size_t LINES_PER_VECTOR = 4;
constexpr size_t FLOATS_PER_BLOCK = 2 * FFT_LINES_PER_BLOCK;

struct fft_lines {
    size_t length;
    size_t count;
    size_t radix; /* r; 1 if FFTW does the complete transform */
    fft_layout_t input;
    fft_layout_t output;
    fft_layout_t transformed; /* FFTW's output: `output`, or the subtransforms as [k][j][line] */
    fftwf_plan vector_plan;
    fftwf_plan remainder_plan;
    mesh_complex_t roots[]; /* exp(±2πi k/n) */
};

static size_t find_radix(size_t length)
{
    for (size_t factor = 2; factor <= MAX_CODELET_FACTOR; factor++)
        while (length % factor == 0)
            length /= factor;
    return length > MAX_RADIX ? 1 : length;
}

static size_t count_vector_lines(const fft_lines_t *lines)
{
    return lines->count - lines->count % LINES_PER_VECTOR;
}

static fftwf_plan plan_subtransforms(const fft_lines_t *lines, size_t first, size_t end, int sign)
{
    fft_layout_t input = lines->input;
    fft_layout_t output = lines->transformed;
    size_t radix = lines->radix;
    fftwf_iodim64 dimension = {(ptrdiff_t)(lines->length / radix),
                               (ptrdiff_t)(radix * input.element_stride),
                               (ptrdiff_t)(radix * output.element_stride)};
    fftwf_iodim64 loops[] = {
        {(ptrdiff_t)radix, (ptrdiff_t)input.element_stride, (ptrdiff_t)output.element_stride},
        {(ptrdiff_t)(end - first), (ptrdiff_t)input.line_stride, (ptrdiff_t)output.line_stride}};
    pthread_mutex_lock(&planner_mutex);
    fftwf_plan plan = fftwf_plan_guru64_dft(
        1, &dimension, ARRAY_SIZE(loops), loops, input.base + first * input.line_stride,
        output.base + first * output.line_stride, sign, FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    pthread_mutex_unlock(&planner_mutex);
    return plan;
}

fft_lines_t *fft_lines_create(size_t length, size_t count, int sign, fft_layout_t input,
                              fft_layout_t output, mesh_complex_t *subtransforms)
{
    fft_lines_t *lines = malloc(sizeof *lines + length * sizeof *lines->roots);
    if (!lines)
        return nullptr;
    *lines = (fft_lines_t){length, count, find_radix(length), input, output, .transformed = output};
    if (lines->radix > 1)
        lines->transformed = (fft_layout_t){
            subtransforms, DIV_ROUND_UP(count, FFT_LINES_PER_BLOCK) * FFT_LINES_PER_BLOCK, 1};
    for (size_t k = 0; k < length; k++)
        lines->roots[k] = (mesh_complex_t)cexp(I * sign * 2 * M_PI * (double)k / (double)length);
    lines->vector_plan = plan_subtransforms(lines, 0, count_vector_lines(lines), sign);
    lines->remainder_plan = plan_subtransforms(lines, count_vector_lines(lines), count, sign);
    if (lines->vector_plan && lines->remainder_plan)
        return lines;
    fft_lines_destroy(lines);
    return nullptr;
}

void fft_lines_destroy(fft_lines_t *lines)
{
    if (!lines)
        return;
    pthread_mutex_lock(&planner_mutex);
    fftwf_destroy_plan(lines->vector_plan);
    fftwf_destroy_plan(lines->remainder_plan);
    pthread_mutex_unlock(&planner_mutex);
    free(lines);
}

/* Applies the twiddle factors. Replaces Y[j][k] by T[j] + T[r − j], and Y[r − j][k] by i (T[j] −
 * T[r − j]). */
ALWAYS_INLINE void pair_subtransforms(const fft_lines_t *lines, size_t k,
                                      mesh_complex_t *subtransforms)
{
    size_t stride = lines->transformed.element_stride;
    for (size_t j = 1, mirror = lines->radix - 1; j < mirror; j++, mirror--) {
        float *low = (float *)(subtransforms + j * stride);
        float *high = (float *)(subtransforms + mirror * stride);
        mesh_complex_t low_twiddle = lines->roots[j * k];
        mesh_complex_t high_twiddle = lines->roots[mirror * k];
#pragma omp simd
        for (size_t i = 0; i < stride; i++) {
            float low_real =
                crealf(low_twiddle) * low[2 * i] - cimagf(low_twiddle) * low[2 * i + 1];
            float low_imaginary =
                crealf(low_twiddle) * low[2 * i + 1] + cimagf(low_twiddle) * low[2 * i];
            float high_real =
                crealf(high_twiddle) * high[2 * i] - cimagf(high_twiddle) * high[2 * i + 1];
            float high_imaginary =
                crealf(high_twiddle) * high[2 * i + 1] + cimagf(high_twiddle) * high[2 * i];
            low[2 * i] = low_real + high_real;
            low[2 * i + 1] = low_imaginary + high_imaginary;
            high[2 * i] = high_imaginary - low_imaginary;
            high[2 * i + 1] = low_real - high_real;
        }
    }
}

/* Sets `direct` to X[k + l m] and `mirrored` to X[k + (r − l) m] for one block of lines, from the
 * output of pair_subtransforms. `roots` is exp(±2πi jl/r). */
ALWAYS_INLINE void combine_block(const fft_lines_t *lines, const mesh_complex_t *subtransforms,
                                 const mesh_complex_t *roots, float *direct, float *mirrored)
{
    size_t stride = lines->transformed.element_stride;
    float cosine_sum[FLOATS_PER_BLOCK];
    float sine_sum[FLOATS_PER_BLOCK] = {};
    memcpy(cosine_sum, subtransforms, sizeof cosine_sum);
    for (size_t j = 1, mirror = lines->radix - 1; j < mirror; j++, mirror--) {
        const float *sums = (const float *)(subtransforms + j * stride);
        const float *differences = (const float *)(subtransforms + mirror * stride);
#pragma omp simd
        for (size_t i = 0; i < FLOATS_PER_BLOCK; i++) {
            cosine_sum[i] += crealf(roots[j]) * sums[i];
            sine_sum[i] += cimagf(roots[j]) * differences[i];
        }
    }
#pragma omp simd
    for (size_t i = 0; i < FLOATS_PER_BLOCK; i++) {
        direct[i] = cosine_sum[i] + sine_sum[i];
        mirrored[i] = cosine_sum[i] - sine_sum[i];
    }
}

/* Copies `values` to element `index` of every output line. */
ALWAYS_INLINE void store_element(const fft_lines_t *lines, size_t index, const float *values,
                                 mesh_complex_t *output)
{
    size_t count = lines->count;
    size_t line_stride = lines->output.line_stride;
    output += index * lines->output.element_stride;
    if (line_stride == 1)
        memcpy(output, values, count * sizeof *output);
    else
        for (size_t line = 0; line < count; line++)
            memcpy(output + line * line_stride, values + 2 * line, sizeof *output);
}

VECTORISED static void combine_subtransforms(const fft_lines_t *lines, size_t k,
                                             mesh_complex_t *subtransforms, mesh_complex_t *output)
{
    size_t length = lines->length;
    mesh_complex_t roots[MAX_RADIX / 2];
    float direct[2 * MESH_MAX_CELLS];
    float mirrored[2 * MESH_MAX_CELLS];
    pair_subtransforms(lines, k, subtransforms);
    for (size_t offset = 0; 2 * offset < length; offset += length / lines->radix) { /* l m */
        for (size_t j = 0, root_index = 0; 2 * j < lines->radix; j++) {
            roots[j] = lines->roots[root_index];
            root_index += root_index + offset < length ? offset : offset - length;
        }
        for (size_t line = 0; line < lines->count; line += FFT_LINES_PER_BLOCK)
            combine_block(lines, subtransforms + line, roots, direct + 2 * line,
                          mirrored + 2 * line);
        store_element(lines, k + offset, direct, output);
        if (offset > 0)
            store_element(lines, k + length - offset, mirrored, output);
    }
}

void fft_lines_transform(const fft_lines_t *lines, mesh_complex_t *input, mesh_complex_t *output,
                         mesh_complex_t *subtransforms)
{
    mesh_complex_t *transformed = lines->radix > 1 ? subtransforms : output;
    size_t vector_line_count = count_vector_lines(lines);
    fftwf_execute_dft(lines->vector_plan, input, transformed);
    fftwf_execute_dft(lines->remainder_plan, input + vector_line_count * lines->input.line_stride,
                      transformed + vector_line_count * lines->transformed.line_stride);
    for (size_t k = 0; lines->radix > 1 && k < lines->length / lines->radix; k++)
        combine_subtransforms(
            lines, k, subtransforms + k * lines->radix * lines->transformed.element_stride, output);
}
