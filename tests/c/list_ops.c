// Prints the name of every op that the static library has registered.

#include <stdio.h>

#include "nd4rs.h"

int main(void) {
  size_t count;
  if (nd4rs_op_count(&count) != ND4RS_OK) return 1;
  for (size_t index = 0; index < count; index++) {
    const char *name;
    if (nd4rs_op_name(index, &name) != ND4RS_OK) return 1;
    puts(name);
  }
  return 0;
}
