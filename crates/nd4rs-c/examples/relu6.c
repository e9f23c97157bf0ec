// Runs one op by name: relu6 of [-2, 3, 9].

#include <stdio.h>
#include <stdlib.h>

#include "nd4rs.h"

static void check(nd4rs_status status) {
  if (status != ND4RS_OK) {
    fprintf(stderr, "error: %s\n", nd4rs_last_error());
    exit(EXIT_FAILURE);
  }
}

int main(void) {
  float values[] = {-2, 3, 9};
  int64_t shape[] = {3};
  DLTensor x = {.data = values, .device = {kDLCPU, 0}, .ndim = 1, .dtype = {kDLFloat, 32, 1}, .shape = shape};

  nd4rs_args *args;
  double cutoff = 0;
  check(nd4rs_args_new(&args));
  check(nd4rs_args_floats(args, "cutoff", &cutoff, 1));

  struct DLManagedTensorVersioned *z;
  size_t count = 1;
  check(nd4rs_op_run(NULL, "relu6", &x, 1, args, &z, &count));
  const float *result = z->dl_tensor.data;
  printf("[%g, %g, %g]\n", result[0], result[1], result[2]);

  z->deleter(z);
  nd4rs_args_free(args);
  return EXIT_SUCCESS;
}
