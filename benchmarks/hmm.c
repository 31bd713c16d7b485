/* The three passes of a hidden Markov model by hand, as a mark of how fast one core can go.
   S is given when it is compiled. Nothing is checked, and a state that underflows is lost. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef double Row[S];

static inline double total(const double *x) {
    double sum = 0;
    for (int j = 0; j < S; j++) sum += x[j];
    return sum;
}

static inline void through(const double *restrict x, const Row *restrict matrix, double *restrict y) {
    Row sums = {0};
    for (int i = 0; i < S; i++)
#pragma omp simd
        for (int j = 0; j < S; j++) sums[j] += x[i] * matrix[i][j];
    memcpy(y, sums, sizeof sums);
}

void score(long steps, const Row *em, const Row *tr, const double *p0, double *result) {
    Row ahead, joint;
    double logs = 0, sum = 1;
    memcpy(ahead, p0, sizeof ahead);
    for (long t = 0; t < steps; t++) {
        for (int j = 0; j < S; j++) joint[j] = ahead[j] * em[t][j];
        if ((sum = total(joint)) < 1e-100) {
            for (int j = 0; j < S; j++) joint[j] /= sum;
            logs += log(sum), sum = 1;
        }
        through(joint, tr, ahead);
    }
    *result = logs + log(sum);
}

void smoothed(long steps, const Row *logEm, const Row *tr, const double *p0, Row *posterior) {
    static Row back[S];
    Row ahead, later, ratio, *em = posterior;
    for (int i = 0; i < S; i++)
        for (int j = 0; j < S; j++) back[j][i] = tr[i][j];
    for (long k = 0; k < steps * S; k++) ((double *)em)[k] = exp(((const double *)logEm)[k]);
    memcpy(ahead, p0, sizeof ahead);
    for (long t = 0; t < steps; t++) {
        for (int j = 0; j < S; j++) later[j] = ahead[j] * em[t][j];
        double sum = total(later);
        for (int j = 0; j < S; j++) posterior[t][j] = later[j] / sum;
        through(later, tr, ahead);
        if (sum < 1e-100)
            for (int j = 0; j < S; j++) ahead[j] /= sum;
    }
    memcpy(later, posterior[steps - 1], sizeof later);
    for (long t = steps - 2; t >= 0; t--) {
        through(posterior[t], tr, ahead);
        for (int j = 0; j < S; j++) ratio[j] = later[j] * (1 / ahead[j]);
        through(ratio, back, later);
        for (int j = 0; j < S; j++) posterior[t][j] = later[j] *= posterior[t][j];
    }
}

static inline int likeliest(const double *scores, const double *moves) {
    double top = scores[0] + moves[0];
    int first = S;
    for (int i = 1; i < S; i++) top = fmax(top, scores[i] + moves[i]);
    for (int i = 0; i < S; i++) first = scores[i] + moves[i] == top && i < first ? i : first;
    return first;
}

void best_path(long steps, const Row *logEm, const Row *tr, const double *p0, double *path) {
    static Row logTr[S], into[S], nothing;
    Row ahead, *scores = malloc(steps * sizeof(Row));
    for (int i = 0; i < S; i++) {
        ahead[i] = log(p0[i]);
        for (int j = 0; j < S; j++) into[j][i] = logTr[i][j] = log(tr[i][j]);
    }
    for (long t = 0; t < steps; t++) {
        for (int j = 0; j < S; j++) scores[t][j] = ahead[j] + logEm[t][j];
        for (int j = 0; j < S; j++) ahead[j] = scores[t][0] + logTr[0][j];
        for (int i = 1; i < S; i++)
#pragma omp simd
            for (int j = 0; j < S; j++) ahead[j] = fmax(ahead[j], scores[t][i] + logTr[i][j]);
    }
    int state = likeliest(scores[steps - 1], nothing);
    path[steps - 1] = state;
    for (long t = steps - 2; t >= 0; t--) path[t] = state = likeliest(scores[t], into[state]);
    free(scores);
}
