// Runs a model on zeros, with 1 for each length that varies, and prints what it gives.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "nd4rs.h"

static void fail(const char *message) {
  fprintf(stderr, "error: %s\n", message);
  exit(EXIT_FAILURE);
}

static void check(nd4rs_status status) {
  if (status != ND4RS_OK) fail(nd4rs_last_error());
}

static void *zeros(size_t count, size_t size) {
  void *memory = calloc(count ? count : 1, size);
  if (!memory) fail("out of memory");
  return memory;
}

static DLTensor zeros_for(nd4rs_port port) {
  DLTensor tensor = {.device = {kDLCPU, 0}, .ndim = port.ndim < 0 ? 0 : port.ndim, .dtype = port.dtype};
  size_t count = 1;
  tensor.shape = zeros(tensor.ndim, sizeof *tensor.shape);
  for (int axis = 0; axis < tensor.ndim; axis++) {
    tensor.shape[axis] = port.shape[axis] < 0 ? 1 : port.shape[axis];
    count *= tensor.shape[axis];
  }
  tensor.data = zeros(count, port.dtype.bits / 8);
  return tensor;
}

static void print(const char *name, DLTensor tensor) {
  printf("%s [", name);
  for (int axis = 0; axis < tensor.ndim; axis++) printf(axis ? ",%" PRId64 : "%" PRId64, tensor.shape[axis]);
  printf("]");
  if (tensor.data && tensor.dtype.code == kDLFloat && tensor.dtype.bits == 32) {
    printf(" starts with %g", *(const float *)tensor.data);
  }
  printf("\n");
}

int main(int argc, char **argv) {
  if (argc != 2) fail("usage: run_model MODEL");

  nd4rs_context *context;
  nd4rs_model *model;
  nd4rs_runner *runner;
  check(nd4rs_context_new(1, (size_t)1 << 30, &context));  // One thread, and 1 GiB.
  check(nd4rs_model_load(context, argv[1], &model));
  check(nd4rs_runner_new(model, &runner));

  const nd4rs_port *ports;
  size_t input_count, output_count;
  check(nd4rs_model_inputs(model, &ports, &input_count));
  DLTensor *inputs = zeros(input_count, sizeof *inputs);
  for (size_t index = 0; index < input_count; index++) inputs[index] = zeros_for(ports[index]);

  check(nd4rs_model_outputs(model, &ports, &output_count));
  struct DLManagedTensorVersioned **outputs = zeros(output_count, sizeof *outputs);
  check(nd4rs_runner_run(runner, NULL, inputs, input_count, outputs, &output_count));
  for (size_t index = 0; index < output_count; index++) {
    print(ports[index].name, outputs[index]->dl_tensor);
    outputs[index]->deleter(outputs[index]);
  }

  for (size_t index = 0; index < input_count; index++) {
    free(inputs[index].data);
    free(inputs[index].shape);
  }
  free(inputs);
  free(outputs);
  nd4rs_runner_free(runner);
  nd4rs_model_free(model);
  nd4rs_context_free(context);
  return EXIT_SUCCESS;
}
