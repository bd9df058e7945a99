// Checks an op against a naive twin in double precision.
#pragma once

#include <sabir/ops.h>

enum { MOST_OPERANDS = 7 };

typedef struct op_case op_case;

typedef struct {
    const op_case *of;
    sb_tensor *in[MOST_OPERANDS]; // random floats
    double *x[MOST_OPERANDS];     // the same values, for the twin
    const int *ids;               // random, below the case's id_limit
    size_t size;                  // of the result
} trial;

struct op_case {
    const char *name;
    sb_tensor *(*op)(const trial *t);
    void (*twin)(const trial *t, double *y); // y starts as zeros
    sb_shape shapes[MOST_OPERANDS];          // up to the first of rank 0
    int option, id_limit;
};

// Compares the op's values with the twin's, and its gradients with the twin's central differences, on each
// instruction set that the machine has, with 1 and 3 threads.
void check_op(const op_case *c);
