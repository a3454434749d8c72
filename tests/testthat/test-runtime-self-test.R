# The driver is the real one behind fixtures/opencl-shim.c, whose compiler changes one line.
lying_driver <- function(text, lie) {
  c(shim_devices("d"), SHIM_LIE = text, SHIM_LIE_AS = lie)
}

what_is_refused <- function(saved) {
  refusal <- function(code) tryCatch(code, gpubase_device_error = conditionMessage)
  list(
    default = gpu_device(), ids = gpu_devices()$id, sum = gpu_sum(1:10 + 0.5),
    refusals = c(
      refusal(gpu_sum(1, device = "opencl:0")), refusal(gpu_device("opencl:0")),
      refusal(gpu_array(1, device = "opencl:0")), refusal(gpu_sum(1, device = c("cpu", "opencl:0")))
    ),
    report = capture.output(print(gpu_sitrep())),
    opened = gpubase:::cpp_array_device(unserialize(saved))
  )
}

test_that("a driver that computes wrongly is never the default, is refused, and is reported", {
  env <- lying_driver("return a * b;", "return a + b;")
  seen <- in_new_r(what_is_refused, serialize(gpu_array(1, device = "opencl:0"), NULL), env = env)
  expect_identical(seen[c("default", "ids", "sum", "opened")], list(
    default = "cpu", ids = c("opencl:0", "cpu"), sum = 60, opened = "cpu"
  ))
  expect_length(seen$refusals, 4)
  expect_match(seen$refusals, "\"opencl:0\".*wrong answers for element-wise arithmetic")
  expect_match(seen$report, "! opencl:0: not used, because .* wrong answers", all = FALSE)

  named <- in_new_r(env = c(env, GPUBASE_DEVICE = "opencl:0"), function() {
    c(
      tryCatch(gpu_sum(1), gpubase_device_error = conditionMessage), gpu_sitrep()$findings$component
    )
  })
  expect_match(named[[1]], "GPUBASE_DEVICE is \"opencl:0\".*wrong answers")
  expect_true(all(c("opencl:0", "GPUBASE_DEVICE") %in% named))
})

test_that("a lie in each kind of kernel is found, and so is a compiler that fails", {
  skip_on_cran()
  lies <- list(
    "element-wise arithmetic" = c("key0 += 0x9E3779B9U", "key0 += 1"),
    "arithmetic in floats" = c("(float)(word >> 9)", "(float)(word >> 10)"),
    "sums" = c("out[1] = s->error;", "out[1] = 0;"),
    "the margins" = c("s->count += other->count;", ""),
    "cumulative sums" = c("if (me >= apart)", "if (me > apart)"),
    "transposes" = c("if (row < height &&", "if (row < height - 1 &&"),
    "matrix products" = c("done < depth + DEPTH", "done < depth"),
    "Cholesky factors" = c("block[column][row] -=", "block[column][row] +="),
    "sparse products" = c("sum += add_products(", "sum -= add_products("),
    "likelihoods" = c("rarer * likelier);", "rarer);"),
    "likelihoods in floats" = c("odd * K(1.0 / 6)", "odd * K(1.0 / 5)"),
    "stopped with an error" = c("HELPER bool is_na_int", "nonsense")
  )
  for (subject in names(lies)) {
    seen <- in_new_r(env = do.call(lying_driver, as.list(lies[[subject]])), function() {
      c(gpu_device(), tryCatch(gpu_sum(1, device = "opencl:0"), error = conditionMessage))
    })
    expect_identical(seen[[1]], "cpu")
    expect_match(seen[[2]], paste0("(for|self-test) ", subject))
  }
})

test_that("the verdict is remembered until the driver changes", {
  cache <- c(R_USER_CACHE_DIR = withr::local_tempdir())
  default_with <- function(lie, version) {
    env <- c(lying_driver("return a * b;", lie), cache, SHIM_VERSION = version)
    in_new_r(function() gpu_device(), env = env)
  }
  expect_identical(default_with("return a + b;", "1"), "cpu")
  unlink(dir(cache, "[.]kernel$", recursive = TRUE, full.names = TRUE))
  expect_identical(default_with("return a * b;", "1"), "cpu")
  expect_identical(default_with("return a * b;", "2"), "opencl:0")
  unlink(dir(cache, "[.]kernel$", recursive = TRUE, full.names = TRUE))
  expect_identical(default_with("return a * b;", "2"), "opencl:0")
  expect_length(dir(cache, "[.]kernel$", recursive = TRUE), 0)
})

test_kernels("the self-test is outside the user's limit and profile", {
  env <- c(R_USER_CACHE_DIR = withr::local_tempdir(), GPUBASE_DEVICE = device)
  seen <- in_new_r(env = env, function() {
    options(gpubase.memory_limit = 1e4)
    profile <- gpu_profile(total <- gpu_sum(c(1, 2)))
    list(total, profile$name[profile$kind == "kernel"], gpu_memory()[["peak"]] <= 1e4)
  })
  expect_identical(seen, list(3, "reduce", TRUE))
})

test_that("a report does not test a second driver for the same card", {
  devices <- gpu_devices()
  names <- devices$name[match(c("cuda:0", "opencl:0"), devices$id)]
  skip_if_not(isTRUE(names[[1]] == names[[2]]), "No card has two drivers")
  env <- c(R_USER_CACHE_DIR = withr::local_tempdir(), GPUBASE_PRECOMPILE = "off")
  seen <- in_new_r(env = env, function() {
    before <- gpu_sitrep()
    gpu_sum(1, device = "opencl:0")
    list(before = before, after = gpu_sitrep())
  })
  expect_false("opencl:0" %in% seen$before$rates$id)
  expect_output(print(seen$before), "opencl:0: not tested until you name it")
  expect_true(all(c("cuda:0", "opencl:0") %in% seen$after$rates$id))
  expect_false("opencl:0" %in% seen$after$findings$component)
})
