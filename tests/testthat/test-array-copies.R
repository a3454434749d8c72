test_on_devices("device methods and changes of attributes copy nothing", {
  inputs <- list(x = gpu_array(matrix(runif(4e4), 200)), v = gpu_array(runif(200)))
  calls <- alist(
    exp(x) * v > 1, sum(x), mean(x), range(x), var(c(x)), t(x), x %*% v, crossprod(x), colMeans(x),
    x[, 3], x[-1, ], x[x > 0.5], rev(x), cumsum(x), cbind(x, v), rep(v, 200), sweep(x, 2, v),
    scale(x), ifelse(x > 0.5, x, 0), pmin(x, v), outer(v, v), diff(x), which(x > 0.5), dist(x),
    cor(x), as.integer(x), head(x), tail(x, 3), `[<-`(x, , 2, value = v),
    `[<-`(x, x > 0.5, value = 0), `dim<-`(x, NULL), `colnames<-`(x, 1:200),
    `attr<-`(x, "unit", "m") + 1, unname(x), structure(x, a = 1) * 2,
    `attr<-`(unclass(x), "class", class(x)) + 1, `attributes<-`(x, attributes(x)) + 1, length(x),
    object.size(x), capture.output(print(x), str(x)), gpu_sum(x), gpu_array(x, "float")
  )
  for (call in calls) {
    run <- function() lapply(Filter(is_gpu_array, list(eval(call, inputs))), gpu_eval)
    profile <- gpu_profile(run())
    is_copy <- profile$kind %in% c("download", "upload") & !profile$name %in%
      c("partials", "warnings")
    expect_lt(sum(profile$bytes[is_copy]), 2000, label = deparse1(call))
  }
})

test_on_devices("an array that is too large for the host shows its shape and its parts", {
  x <- withr::with_seed(1, gpu_runif(c(2^20, 2^20))) * 2
  start <- 2 * as.vector(withr::with_seed(1, gpu_runif(3)))
  attr(x, "unit") <- "m"
  expect_identical(c(dim(x), length(x)), c(2^20, 2^20, 2^40))
  expect_gt(object.size(x), 2^43)
  expect_output(print(x), "1,099,511,627,676 more")
  expect_output(str(x), format(start[[1]], digits = 3))
  expect_identical(as.vector(head(x, c(3, 1))), start)
  expect_identical(c(x[[2]], as.vector(x[c(3, 2^41)])), c(start[2:3], NA))
  x[2, ] <- 0
  expect_identical(as.vector(x[1:3]), replace(start, 2, 0))
  for (call in alist(as.vector(x), summary(x), identical(x, x + 0))) {
    expect_error(eval(call), class = "gpubase_memory_error")
  }
})

test_on_devices("a read fetches only its elements, and a scan each element once", {
  x <- gpu_array(as.double(1:1e6))
  expect_identical(bytes_moved(expect_identical(x[[5e5]], 5e5)), 8)
  expect_identical(bytes_moved(expect_true(if (x[7] > 0) TRUE)), 4)
  expect_identical(bytes_moved(expect_identical(c(0, x[3:5]), c(0, 3, 4, 5))), 24)
  expect_identical(bytes_moved(expect_identical(max(0, x), 1e6)), 8e6)
})

test_on_devices("a host copy is made once, and is uploaded only if it was written to", {
  x <- gpu_array(as.double(1:1e5))
  expect_identical(bytes_moved(pt(x, 3) + 0 * seq_along(dt(x, 3))), 8e5)
  expect_identical(bytes_moved(expect_identical(sum(x), sum(1:1e5 + 0)), "upload"), 0)
})

test_on_devices("a large copy is announced once for each function", {
  said <- in_new_r(env = c(GPUBASE_DEVICE = device), function() {
    options(gpubase.copy_limit = 1e4)
    x <- function() gpu_array(matrix(1:4000 / 2, 2000))
    mine <- function() c(0, x())
    messages <- character()
    withCallingHandlers(
      list(
        mad(x()), rank(x()), rank(x()), mine(), base::colSums(x()), cor(x(), method = "kendall"),
        apply(x(), 1, sum), as.matrix(x()), lapply(list(x()), as.vector), svd(x()[1:100, ]),
        sum(x())
      ),
      gpubase_copy_message = function(message) {
        messages <<- c(messages, conditionMessage(message))
        invokeRestart("muffleMessage")
      }
    )
    messages
  })
  expect_identical(
    sub(".* memory for `(\\w+)\\(\\)`.*", "\\1", said),
    c("rank", "mine", "colSums", "cor", "apply")
  )
  expect_match(said[[2]], "32 kB .*keep the work on the device")
  expect_match(said[[5]], "Under `gpu_accelerate\\(\\)`, the usual cases of `apply")
  withr::local_options(gpubase.copy_limit = "none")
  expect_input_error(as.vector(gpu_array(1)), "gpubase.copy_limit")
})

test_on_devices("a host copy is freed with its array, and reads in a loop hold little", {
  megabytes <- function() gc()[["Vcells", "used"]] * 8 / 1e6
  x <- gpu_array(numeric(5e6))
  before <- megabytes()
  expect_identical(base::which.max(x), 1L)
  expect_gt(megabytes(), before + 35)
  rm(x)
  expect_lt(megabytes(), before + 5)

  x <- gpu_array(numeric(1e6))
  withr::local_options(gpubase.memory_limit = memory_in_use(device) + 4e7)
  expect_identical(vapply(1:30, function(k) base::which.max(x + k), 0L), rep(1L, 30))
})

test_on_devices("in a forked child a read is right, or an error that names the fork", {
  skip_on_os("windows")
  x <- gpu_array(c(2, -1, 3))
  read <- function() tryCatch(c(0, x), gpubase_device_error = conditionMessage)
  seen <- parallel::mccollect(parallel::mcparallel(read()))[[1]]
  if (device == "cpu") expect_identical(seen, c(0, 2, -1, 3)) else expect_match(seen, "fork")
})

test_on_devices("an assignment costs only its own elements", {
  x <- gpu_array(matrix(0, 1000, 1000))
  first <- x
  profile <- gpu_profile({
    x[1, 1] <- 1
    for (j in 2:9) x[, j] <- j
    x[5, ] <- x[6, ] * 2
    NULL
  })
  expect_lt(sum(profile$bytes, na.rm = TRUE), 4e5)
  expect_identical(c(sum(first), sum(x)), c(0, 1 + 1001 * sum(2:9)))
})

test_on_devices("an array comes back without more memory once its successor has gone", {
  x <- gpu_array(as.double(1:1e6))
  withr::local_options(gpubase.memory_limit = memory_in_use(device) + 1e6)
  expect_identical(sum(replace(x, 1:2, 0)), sum(3:1e6 + 0))
  expect_identical(sum(x), sum(1:1e6 + 0))
})

test_on_devices("values that come back are allocated once, also if they are then changed", {
  skip_if_not(capabilities("profmem"))
  x <- matrix(runif(4e5), ncol = 4)
  g <- gpu_array(x)
  log <- withr::local_tempfile()
  for (call in alist(as.vector(g), as.matrix(g), gpu_gemm(x, diag(4)))) {
    Rprofmem(log, threshold = 8 * length(x))
    values <- eval(call)
    values[[1]] <- 0
    Rprofmem(NULL)
    expect_length(grep("^[0-9]+ :", readLines(log)), 1)
    expect_equal(as.vector(values), c(0, x[-1]))
  }
})
