computes_on_default <- function() {
  list(
    device = gpu_device(), ids = gpu_devices()$id, report = capture.output(print(gpu_sitrep())),
    results = c(
      gpu_sum(1:4), gpu_pvar(5, c(1, 3)), gpu_gemm(1:2, 3:4),
      coef(gpu_logit_fit(y ~ 1, data.frame(y = c(0, 1, 1))))
    )
  )
}

test_that("every device that should be here is listed, with one default", {
  devices <- gpu_devices()
  expect_named(
    devices, c("id", "backend", "name", "kind", "memory", "double", "unified", "default")
  )
  expect_identical(setdiff(c("cpu", test_devices()), devices$id), character())
  expect_identical(devices$id[devices$default], gpu_device())
  expect_true(all(devices$memory > 1e8))
})

test_that("setting the default returns the old one, and a wrong id changes nothing", {
  first <- gpu_device()
  withr::defer(gpu_device(first))
  expect_identical(expect_invisible(gpu_device("cpu")), first)
  expect_error(gpu_device("cuda:99"), "\"cuda:99\".*\"cpu\"", class = "gpubase_device_error")
  expect_error(gpu_sum(1, device = "gpu"), "`device` is \"gpu\"", class = "gpubase_device_error")
  expect_input_error(gpu_device(c("cpu", "cpu")), "`device`")
  expect_identical(gpu_device(), "cpu")
})

test_that("without a loader or CUDA, or with a loader and no platform, the CPU computes", {
  empty <- c(no_drivers["GPUBASE_CUDA_LIBRARY"], OCL_ICD_VENDORS = withr::local_tempdir())
  for (env in c(list(no_drivers), if (Sys.info()[["sysname"]] == "Linux") list(empty))) {
    seen <- in_new_r(computes_on_default, env = env)
    expect_identical(c(seen$device, seen$ids), c("cpu", "cpu"))
    expect_equal(unname(seen$results), c(10, 2, 11, log(2)))
    expect_match(seen$report, "! OpenCL loader", all = FALSE)
    expect_match(seen$report, "! CUDA driver: not found", all = FALSE)
  }
})

test_that("an NVIDIA card without the toolkit is reached through OpenCL", {
  skip_if_not("cuda:0" %in% test_devices(), "no CUDA device")
  seen <- in_new_r(computes_on_default, env = c(GPUBASE_NVRTC_LIBRARY = "absent"))
  expect_match(seen$device, "^opencl")
  expect_equal(unname(seen$results), c(10, 2, 11, log(2)))
  expect_match(seen$report, "! NVRTC: not found", all = FALSE)
})

test_that("loading starts no driver and no slow package, and nor does work on the CPU", {
  skip_on_os(c("windows", "mac", "solaris"))
  seen <- in_new_r(function() {
    gpu_sum(1, device = "cpu")
    list(maps = readLines("/proc/self/maps"), packages = loadedNamespaces())
  })
  expect_match(seen$maps, "gpubase.so", all = FALSE)
  expect_false(any(grepl("libcuda|libOpenCL|libnvrtc", seen$maps)))
  expect_false(any(c("Matrix", "posterior", "RcppEigen") %in% seen$packages))
})

test_that("GPUBASE_DEVICE chooses the default, and a wrong one is reported", {
  wanted <- test_devices()[[length(test_devices())]]
  expect_identical(in_new_r(function() gpu_device(), env = c(GPUBASE_DEVICE = wanted)), wanted)
  seen <- in_new_r(function() {
    list(
      error = tryCatch(gpu_sum(1), gpubase_device_error = conditionMessage),
      findings = gpu_sitrep()$findings$component, after = c(gpu_device("cpu"), gpu_sum(2))
    )
  }, env = c(GPUBASE_DEVICE = "cuda:9"))
  expect_match(seen$error, "GPUBASE_DEVICE is \"cuda:9\"")
  expect_true("GPUBASE_DEVICE" %in% seen$findings)
  expect_identical(seen$after, 2)
})

test_that("the default is a discrete GPU with doubles, then an integrated one, then the CPU", {
  default_among <- function(kinds) in_new_r(function() gpu_device(), env = shim_devices(kinds))
  expect_identical(default_among("cfid"), "opencl:3")
  expect_identical(default_among("cfi"), "opencl:2")
  expect_identical(default_among("cf"), "cpu")
})

test_that("a broken driver is named, and the good one beside it is listed", {
  env <- shim_devices("d")
  vendors <- withr::local_tempdir()
  file.copy(dir(Sys.getenv("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"), full.names = TRUE), vendors)
  writeLines("libgone.so", file.path(vendors, "gone.icd"))
  report <- in_new_r(function() gpu_sitrep(), env = c(env, OCL_ICD_VENDORS = vendors))
  expect_identical(report$devices$id, c("opencl:0", "cpu"))
  expect_output(print(report), "! OpenCL driver Rusty: broken")
  expect_output(print(report), "gone.icd: broken \\(libgone.so")
})

test_that("a GPU without doubles computes in float and refuses doubles", {
  seen <- in_new_r(function() {
    gpu_device("opencl:0")
    refusal <- function(code) tryCatch(code, gpubase_device_error = conditionMessage)
    floats <- gpu_array(1000 + 1:4, type = "float")
    list(
      refusals = c(
        refusal(gpu_sum(1)), refusal(gpu_array(1)), refusal(gpu_gemm(1, 1)),
        refusal(gpu_pvar(1:2, 1:2)), refusal(gpu_runif(3))
      ),
      results = c(
        gpu_sum(floats), gpu_sum(rep(.Machine$integer.max, 3)), gpu_pvar(floats, floats) * 3,
        gpu_gemm(c(1, 2), c(3, 4), c = 1, alpha = 2, type = "float")
      )
    )
  }, env = shim_devices("f"))
  expect_length(seen$refusals, 5)
  expect_match(seen$refusals, "gpu_array(x, type = \"float\")", fixed = TRUE)
  expect_match(seen$refusals, "device = \"cpu\"", fixed = TRUE)
  expect_equal(seen$results, c(4010, 6442450941, 5, 23), tolerance = 1e-7)
})

test_on_devices("a forked child gets an error from a driver, and can use the CPU", {
  skip_on_os("windows")
  x <- as.double(1:1e6)
  resident <- gpu_array(x)
  gpu_sum(x + 0, device = "cpu")
  children <- parallel::mclapply(1:2, mc.cores = 2, function(i) {
    attempt <- function(code) tryCatch(code, gpubase_device_error = conditionMessage)
    seen <- list(attempt(gpu_sum(x)), attempt(gpu_sum(resident)), gpu_sum(x + 0, device = "cpu"))
    resident <<- NULL
    gc()
    seen
  })
  for (seen in children) {
    expect_identical(seen[[3]], 500000500000)
    if (device == "cpu") {
      expect_identical(seen[1:2], seen[c(3, 3)])
    } else {
      expect_match(unlist(seen[1:2]), "socket cluster.*device = \"cpu\"")
    }
  }
  expect_identical(gpu_sum(resident), 500000500000)
})

test_that("every instruction set gives the right answers", {
  data <- simulate_logit(1000, 6)
  for (set in c("baseline", "avx2")) {
    seen <- in_new_r(function(data) {
      gpu_device("cpu")
      list(
        moments = c(gpu_sum(data$x1), gpu_pvar(data$x1, data$x2)), mle = gpu_logit_fit(y ~ ., data),
        nuts = gpu_logit_fit(y ~ ., data, method = "nuts", seed = 1),
        name = tail(gpu_devices()$name, 1)
      )
    }, data, env = c(GPUBASE_SIMD = set))
    expect_false(grepl("AVX-512", seen$name))
    pooled <- (precise_var(data$x1) + precise_var(data$x2)) / 2
    expect_relative(seen$moments, c(precise_sum(data$x1), pooled), 1e-14)
    expect_like_glm(seen$mle)
    expect_within(coef(seen$nuts), coef(seen$mle), 0.25 * sqrt(diag(vcov(seen$mle))))
  }
})

test_that("bad options are input errors", {
  withr::with_options(list(gpubase.threads = 0), expect_input_error(gpu_sum(1), "gpubase.threads"))
  withr::local_options(gpubase.memory_limit = "1 GB")
  expect_input_error(gpu_sum(1), "gpubase.memory_limit")
})

test_that("rusticl without a card says how to switch one on", {
  icd <- "/etc/OpenCL/vendors/rusticl.icd"
  skip_if_not(file.exists(icd), "no rusticl")
  env <- c(GPUBASE_CUDA_LIBRARY = "absent", OCL_ICD_VENDORS = icd, RUSTICL_ENABLE = "", LP_CL = "")
  findings <- in_new_r(function() gpu_sitrep()$findings, env = env)
  expect_match(findings$advice[grepl("rusticl", findings$component)], "RUSTICL_ENABLE=radeonsi")
})

test_that("an AMD card has its product's name", {
  name <- in_new_r(function() gpu_devices()$name[[1]], env = shim_devices("a"))
  expect_match(name, "^Radeon 660M \\(.+\\)$")
})
