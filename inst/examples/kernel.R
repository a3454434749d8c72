# Kernels need a GPU, or an OpenCL driver for the CPU.
device <- setdiff(c(gpu_device(), with(gpu_devices(), id[double])), "cpu")[1]

if (!is.na(device)) {
  hello <- gpu_kernel(device = device, '
    __constant char greeting[] = "Hello, World!";

    __kernel void hello(__global char* text) {
      text[get_global_id(0)] = greeting[get_global_id(0)];
    }')
  print(rawToChar(hello(raw(13))))

  add <- gpu_kernel(device = device, "
    __kernel void add(__global const double* x, __global const double* y, __global double* sum) {
      size_t i = get_global_id(0);
      sum[i] = x[i] + y[i];
    }")
  print(add)
  print(add(1:5, c(10, 20, 30, 40, 50), sum = numeric(5)))
}
