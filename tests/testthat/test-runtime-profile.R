test_on_devices("a profile has a row for each step", {
  local_tier("compiled")
  host <- matrix(rnorm(6e4), 300, 200)
  elapsed <- system.time(profile <- gpu_profile({
    x <- gpu_array(host)
    y <- gpu_eval(x + 1)
    product <- as.matrix(crossprod(x, y))
  }))[["elapsed"]]
  expect_equal(product, crossprod(host, host + 1))
  expect_s3_class(profile, "data.frame")
  expect_named(profile, c("device", "kind", "name", "start", "duration", "bytes", "stream"))
  expect_identical(unique(profile$device), device)
  steps <- profile[profile$kind != "compile", ]
  expect_identical(class(steps), "data.frame")
  expect_identical(steps$kind[c(1, 2, nrow(steps))], c("upload", "kernel", "download"))
  expect_identical("library" %in% steps$kind, device == "cpu")
  bytes <- tapply(steps$bytes, steps$kind, sum)
  expect_identical(bytes[["upload"]], 8 * 6e4)
  expect_identical(bytes[["download"]], 8 * 200^2)
  expect_identical(steps$bytes[steps$name == "evaluate"], 2 * 8 * 6e4)
  # One stream does one thing at a time, within the call.
  ends <- steps$start + steps$duration
  expect_true(all(steps$duration > 0))
  expect_true(all(steps$start[-1] >= ends[-nrow(steps)] - 1e-5))
  expect_lt(max(ends), elapsed + 0.02)
})

test_on_devices("only a large product goes to the vendor's library", {
  x <- gpu_array(matrix(1, 520, 520))
  expect_identical("library" %in% gpu_profile(gpu_eval(x %*% x))$kind, !grepl("opencl", device))
})

test_on_devices("every main function shows its work", {
  x <- matrix(rnorm(400), 200)
  y <- rbinom(200, 1, 0.5)
  kinds <- function(code) unique(gpu_profile(code)$kind)
  expect_true("kernel" %in% kinds(gpu_sum(x)))
  expect_true("kernel" %in% kinds(gpu_pvar(x, y)))
  expect_true(any(c("kernel", "library") %in% kinds(gpu_gemm(x, x, trans_a = TRUE))))
  expect_true("newton" %in% gpu_profile(gpu_logit_fit(x, y))$name)
  sample <- function() gpu_logit_fit(x, y, method = "nuts", warmup = 150, draws = 200, seed = 1)
  profile <- gpu_profile(fit <- suppressWarnings(sample()))
  expect_gt(sum(profile$name == "gradient"), 350)
  expect_identical(as.matrix(fit), as.matrix(suppressWarnings(sample())))
})

test_on_devices("profiles nest, compute a pending result, and end after an error", {
  x <- gpu_array(1:10)
  launches <- function(profile) sum(profile$kind == "kernel")
  outer <- gpu_profile({
    gpu_eval(x + 1L)
    inner <- gpu_profile(x + 2L)
  })
  expect_identical(c(launches(outer), launches(inner)), 2:1)
  expect_error(gpu_profile(stop(sum(x))), "55")
  expect_identical(launches(gpu_profile(for (i in 1:3000) gpu_eval(x + i))), 3000L)
  expect_identical(cpp_close_profile(cpp_open_profile())$kind, character())
  expect_identical(cpp_open_profile(), 0)
  cpp_close_profile(0)
})

test_kernels("a compile is listed once, and the help page times two dot products", {
  source <- sprintf("kernel void fresh(global int* x) { *x = %d; }", Sys.getpid())
  compiled <- function() with(gpu_profile(gpu_kernel(source)), name[kind == "compile"])
  expect_identical(compiled(), "fresh")
  expect_identical(compiled(), character())

  example <- run_example("profile")
  expected <- rowSums(as.matrix(example$a) * as.matrix(example$b))
  expect_equal(as.vector(example$slow), expected)
  expect_equal(as.vector(example$fast), expected)
  timed <- example$timed[example$timed$name %in% c("naive", "coalesced"), ]
  expect_identical(unique(timed$name), c("naive", "coalesced"))
  expect_identical(timed$bytes[!is.na(timed$bytes)], rep(8 * 1e4 * 129, 2))
})

made_up_profile <- function(device, upload) {
  structure(class = c("gpu_profile", "data.frame"), data.frame(
    device = device, kind = c("compile", "upload", "kernel", "kernel"),
    name = c("add", "double", "add", "add"), start = c(0, 1, 2, 4) / 1000,
    duration = c(1, upload, 2, 2) / 1000, bytes = c(NA, 8e6, 1e9, 1e9),
    stream = c("host", "copy", "main", "main")
  ))
}

test_that("print() sums a profile up", {
  printed <- function(x) paste(capture.output(print(x)), collapse = " ")
  balanced <- printed(made_up_profile("cuda:9", 3))
  expect_match(balanced, "4 steps in 6 ms")
  expect_match(balanced, "kernel +add +2 +4 +50% +2,000 +500")
  expect_false(grepl("dominate|No GPU|Compiling", balanced))
  expect_match(printed(made_up_profile("cuda:9", 5)), "Transfers dominate: 5 ms of copying for 4")
  expect_match(printed(made_up_profile("cpu", 3)), "No GPU was used")
  expect_match(printed(gpu_profile(1 + 1)), "nothing ran")
  expect_input_error(gpu_profile(), "`expr` is missing")
})

test_that("plot() draws a lane for each stream", {
  path <- withr::local_tempfile(fileext = ".pdf")
  withr::with_pdf(path, compress = FALSE, useKerning = FALSE, {
    margins <- par("mar")
    plot(made_up_profile("cuda:9", 3), main = "A title")
    plot(gpu_profile(NULL))
    expect_identical(par("mar"), margins)
  })
  drawn <- readLines(path, warn = FALSE)
  for (label in c(paste("cuda:9", c("host", "copy", "main")), "upload", "A title")) {
    expect_match(drawn, paste0("(", label, ")"), fixed = TRUE, useBytes = TRUE, all = FALSE)
  }
})
