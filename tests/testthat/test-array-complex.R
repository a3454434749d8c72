test_on_devices("complex arrays have R's arithmetic and shapes", {
  z <- named_matrix(
    complex(real = c(1, -2, 0.5, -1, 0, 3), imaginary = c(2, 1, -3, 0, 0, -1e-3)), 2
  )
  expect_accelerated(z = z, w = c(2 - 1i, 1e-200i), x = c(a = 2, b = -0.5), tolerance = 1e-12, {
    z + w - x
    -z * w * 2i
    z / w
    x * 1i
    z^3
    w[1]^-2
    z^0.5
    z == Conj(z)
    c(Re(z), Im(z), Mod(z), Arg(z), Im(x), Arg(x), abs(z))
    exp(z) + sqrt(z) + log(z + 4)
    c(sum(z), mean(z))
    cumsum(z)
    t(z) %*% z
    z[2, -1]
    `[<-`(z, Mod(z) > 2, value = 0)
    `[<-`(x, 2, value = 1i)
    `dim<-`(z, NULL)
    c(z, 1, x)
    rev(w)
    as.complex(x)
    complex(real = x, imaginary = 1)
    complex(modulus = 2, argument = x)
    atan2(x, -1)
    log(base = 2, z + 4)
    mean(z, trim = 0.2)
    aperm(z, 1:2, resize = FALSE)
    `[<-`(z[0], value = 0)
    sin(z)
    paste(z)
  })
})

# By Annex G of the C standard, which base R does not follow on every platform.
test_on_devices("complex numbers that are infinite give the limits", {
  z <- function(real, imaginary) complex(real = real, imaginary = imaginary)
  limits <- list(
    list(quote(1 / a), z(c(Inf, 2, -Inf), c(0, Inf, NaN)), z(c(0, 0, 0), 0)),
    list(quote(a / 2i), z(Inf, Inf), z(Inf, -Inf)),
    list(quote(a / 0), z(1, -2), z(Inf, -Inf)),
    list(quote(a * (2 + 0i)), z(Inf, -Inf), z(Inf, -Inf)),
    list(quote(a^-2), z(c(0, Inf), 0), z(c(Inf, 0), 0)),
    list(quote(exp(a)), z(c(710, -Inf), c(0, Inf)), z(c(Inf, 0), 0)),
    list(quote(sqrt(a)), z(c(1, -Inf, NaN), c(-Inf, 1, Inf)), z(c(Inf, 0, Inf), c(-Inf, Inf, Inf))),
    list(quote(Mod(a)), z(NaN, -Inf), Inf),
    list(quote(a == 1), z(c(NA, 2, 1), c(3, NA, 0)), c(NA, NA, TRUE))
  )
  for (limit in limits) {
    found <- as.vector(eval(limit[[1]], list(a = gpu_array(limit[[2]]))))
    expect_identical(c(Re(found), Im(found)), c(Re(limit[[3]]), Im(limit[[3]])))
  }
})

test_on_devices("a complex array stays on the device, and is a complex vector to all of R", {
  values <- complex(real = rnorm(1e4), imaginary = rnorm(1e4))
  z <- gpu_array(values)
  expect_stays_on_device(
    alist(Mod(z * Conj(z) / 2), `attr<-`(z, "a", 1)[-1], capture.output(z)), list(z = z)
  )
  expect_output(print(z), "10,000 double complex on")
  expect_identical(as.vector(unserialize(serialize(z, NULL)) * 2), 2 * values)
  expect_identical(c(0, z), c(0, values))
  changed <- `attr<-`(`[<-`(unclass(z), 2, 5i), "class", oldClass(z))
  expect_identical(as.vector(Im(changed))[1:2], c(Im(values[[1]]), 5))
  expect_identical(as.vector(z), values)
  expect_input_error(gpu_array(values, "integer"), "`type`")
})
