// Calls oneMKL as any program does. Usage: routines CASE [NUMBER]. It has no kernels of its own.
#include "blas.hpp"
#include "commands.hpp"
#include "dft.hpp"
#include "lapack.hpp"

int main(int count, char** arguments) {
  std::string name = count > 1 ? arguments[1] : "";
  long number = count > 2 ? std::atol(arguments[2]) : 0;
  if (name == "blas") {
    test_blas(number);
  } else if (name == "lapack") {
    test_lapack(number);
  } else if (name == "dft") {
    test_dft(number);
  } else if (name == "commands") {
    test_order();
    test_graph();
    test_threads_and_gpus();
  } else if (name == "batching") {
    test_batching();
  } else if (name == "exceptions") {
    test_exceptions();
    test_descriptor();
  } else if (name == "weibull") {
    test_weibull<float>();
    test_weibull<double>();
  } else if (name == "leaks") {
    test_leaks(number);
  } else if (name == "race") {
    make_race(number != 0);
  } else if (name == "product") {
    print_product();
  } else if (name == "scratchpad") {
    print_scratchpad_size();
  } else {
    return 2;
  }
}
