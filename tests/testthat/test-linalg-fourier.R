test_in_floats("the Fourier transform is R's at any length", {
  type <- type_on_device(device)
  tolerance <- if (type == "float") 2e-5 else 1e-13
  for (count in c(1, 2, 35, 143, 211, 4096, 30000)) {
    values <- complex(real = rnorm(count), imaginary = rnorm(count))
    z <- gpu_array(values, type)
    expect_equal(as.vector(array_fft(z, FALSE)), fft(values), tolerance = tolerance)
    expect_equal(as.vector(z * values), values^2, tolerance = tolerance)
    expect_equal(as.vector(array_fft(Re(z), TRUE)), fft(Re(values), TRUE), tolerance = tolerance)
  }
})

test_in_floats("the mirrored frequencies of real columns are right", {
  type <- type_on_device(device)
  # The first pass has an even or an odd radix, and one or two passes follow it.
  for (count in c(512, 1001, 3^7, 2^17)) {
    values <- matrix(rnorm(3 * count), count)
    found <- as.vector(array_mvfft(gpu_array(values, type), FALSE))
    expect_lt(max(Mod(found - mvfft(values))) / sqrt(count), if (type == "float") 1e-4 else 1e-11)
  }
})

test_on_devices("transforms of matrices and convolutions are R's", {
  expect_accelerated(
    m = matrix(rnorm(35 * 17), 35),
    x = rnorm(35),
    y = c(1L, 5L),
    tolerance = 1e-12,
    floor = 1,
    {
      fft(m)
      fft(fft(m), inverse = TRUE)
      mvfft(m * 1i, TRUE)
      mvfft(t(m))
      convolve(x, rev(x))
      convolve(x[-1], y, FALSE, "open")
      convolve(x[1:15], c(1, 2), type = "filter")
      convolve(setNames(x[1:3], c("a", "b", "c")), y, type = "open")
      convolve(x[1:15] * 1i, y, type = "open")
    }
  )
  expect_stays_on_device(alist(fft(x), convolve(x, x)), list(x = gpu_rnorm(30000)))
})
