/* The three passes of a hidden Markov model by hand, as a mark of how fast one core can go.
   S, a power of two, is given when it is compiled. Nothing is checked, and a state that underflows is lost. */
#include <math.h>
#include <stdlib.h>

#define LANES (S < 8 ? S : 8)
#define PARTS (S / LANES)
/* Partial results that do not wait for one another. */
#define CHAINS (PARTS >= 8 ? 1 : S < 8 ? S / 2 : 4)
#define EACH(k, n) _Pragma("GCC unroll 32") for (int k = 0; k < (n); k++)
#define INLINE static inline __attribute__((always_inline))

typedef double Vector __attribute__((vector_size(8 * LANES), aligned(8)));
typedef union {
    Vector part[PARTS];
    double at[S];
} Row;

INLINE Vector larger(Vector a, Vector b) {
    _Pragma("omp simd") for (int j = 0; j < LANES; j++) a[j] = fmax(a[j], b[j]);
    return a;
}

INLINE double total(Row x) {
    double sum = 0;
    EACH(k, PARTS - 1) x.part[0] += x.part[k + 1];
    EACH(j, LANES) sum += x.part[0][j];
    return sum;
}

INLINE Row times(Row x, Row y) {
    EACH(k, PARTS) x.part[k] *= y.part[k];
    return x;
}

INLINE Row over(Row x, double divisor) {
    EACH(k, PARTS) x.part[k] /= divisor;
    return x;
}

INLINE Row through(Row x, const Row *matrix) {
    Row sums[CHAINS];
    EACH(c, CHAINS) EACH(k, PARTS) sums[c].part[k] = x.at[c] * matrix[c].part[k];
    EACH(i, S - CHAINS) EACH(k, PARTS) sums[i % CHAINS].part[k] += x.at[i + CHAINS] * matrix[i + CHAINS].part[k];
    EACH(c, CHAINS - 1) EACH(k, PARTS) sums[0].part[k] += sums[c + 1].part[k];
    return sums[0];
}

INLINE Row best_through(Row x, const Row *matrix) {
    Row tops[CHAINS];
    EACH(c, CHAINS) EACH(k, PARTS) tops[c].part[k] = x.at[c] + matrix[c].part[k];
    EACH(i, S - CHAINS) EACH(k, PARTS)
        tops[i % CHAINS].part[k] = larger(tops[i % CHAINS].part[k], x.at[i + CHAINS] + matrix[i + CHAINS].part[k]);
    EACH(c, CHAINS - 1) EACH(k, PARTS) tops[0].part[k] = larger(tops[0].part[k], tops[c + 1].part[k]);
    return tops[0];
}

static _Alignas(64) Row forth[S], back[S];

static void lay_out(const Row *tr, int in_logs) {
    for (int i = 0; i < S; i++)
        for (int j = 0; j < S; j++) back[j].at[i] = forth[i].at[j] = in_logs ? log(tr[i].at[j]) : tr[i].at[j];
}

void score(long steps, const Row *em, const Row *tr, const Row *p0, double *result) {
    Row ahead = *p0;
    double logs = 0, sum = 1;
    lay_out(tr, 0);
    for (long t = 0; t < steps; t++) {
        Row joint = times(ahead, em[t]);
        ahead = through(joint, forth);
        if (__builtin_expect((sum = total(joint)) < 1e-100, 0)) ahead = over(ahead, sum), logs += log(sum), sum = 1;
    }
    *result = logs + log(sum);
}

void smoothed(long steps, const Row *logEm, const Row *tr, const Row *p0, Row *posterior) {
    Row ahead = *p0;
    lay_out(tr, 0);
    for (long k = 0; k < steps * S; k++) ((double *)posterior)[k] = exp(((const double *)logEm)[k]);
    for (long t = 0; t < steps; t++) {
        Row joint = times(ahead, posterior[t]);
        double sum = total(joint);
        posterior[t] = over(joint, sum), ahead = through(joint, forth);
        if (__builtin_expect(sum < 1e-100, 0)) ahead = over(ahead, sum);
    }
    Row later = posterior[steps - 1];
    for (long t = steps - 2; t >= 0; t--) {
        Row belief = posterior[t], ratio = through(belief, forth);
        EACH(k, PARTS) ratio.part[k] = later.part[k] / ratio.part[k];
        posterior[t] = later = times(belief, through(ratio, back));
    }
}

INLINE int likeliest(const Row *scores, const Row *moves) {
    double top = -1e300;
    int first = S;
    if (S <= 4) {
        EACH(i, S) {
            double route = scores->at[i] + moves->at[i];
            first = route > top ? i : first, top = fmax(top, route);
        }
        return first;
    }
    _Pragma("omp simd reduction(max:top)") for (int i = 0; i < S; i++) top = fmax(top, scores->at[i] + moves->at[i]);
    _Pragma("omp simd reduction(min:first)") for (int i = 0; i < S; i++) {
        int place = scores->at[i] + moves->at[i] == top ? i : S;
        first = place < first ? place : first;
    }
    return first;
}

void best_path(long steps, const Row *logEm, const Row *tr, const Row *p0, double *path) {
    static Row nothing;
    Row ahead, *scores = malloc(steps * sizeof(Row));
    lay_out(tr, 1);
    for (int i = 0; i < S; i++) ahead.at[i] = log(p0->at[i]);
    for (long t = 0; t < steps; t++) {
        EACH(k, PARTS) ahead.part[k] += logEm[t].part[k];
        scores[t] = ahead, ahead = best_through(ahead, forth);
    }
    int state = likeliest(&scores[steps - 1], &nothing);
    path[steps - 1] = state;
    for (long t = steps - 2; t >= 0; t--) path[t] = state = likeliest(&scores[t], &back[state]);
    free(scores);
}
