# Runs in a new R behind the test driver of src/backend/gpu/faults.h. Fails the first, second ...
# call of each kind in each piece of work until none is left, and says what happened each time.
fail_in_turn <- function(kinds, limit) {
  internal <- asNamespace("gpubase")
  device <- gpu_device()
  set.seed(1)
  x <- matrix(rnorm(6e4), ncol = 6)
  y <- as.double(x[, 1] + rlogis(1e4) > 0)
  line <- Matrix::bandSparse(9, k = 0:1, diagonals = list(rep(3, 9), rep(-1, 8)), symmetric = TRUE)
  few <- Matrix::Matrix(round(x[1:200, 1:2]), sparse = TRUE)
  estimate <- function(x, y) glm.fit(cbind(1, x), y, family = binomial())$coefficients
  fit <- function(...) unname(coef(gpu_logit_fit(...)))
  sample <- function() {
    suppressWarnings(fit(x[1:99, 1], y[1:99], method = "nuts", warmup = 0, draws = 1, chains = 1,
                         max_treedepth = 1, seed = 1))
  }
  works <- list(
    sum = list(function() gpu_sum(x), sum(x)),
    pvar = list(function() gpu_pvar(x[, 1], y), (var(x[, 1]) + var(y)) / 2),
    gemm = list(function() gpu_gemm(x, x, trans_a = TRUE), crossprod(x)),
    mle = list(function() fit(x, y), estimate(x, y)),
    nuts = list(sample, sample()),
    array = list(function() as.vector(colSums(gpu_array(x) * kept[[2]])), 2 * colSums(x)),
    solve = list(function() as.vector(solve(gpu_sparse(line), 1:9)), solve(as.matrix(line), 1:9)),
    sparse_mle = list(function() fit(few, y[1:200]), estimate(as.matrix(few), y[1:200]))
  )
  if (is.finite(limit)) works <- works[1:4]
  kept <- gpu_array(c(1, 2, 3))
  held <- function(full) {
    gc(full = full)
    c(gpu_memory(empty = TRUE)[["in_use"]], internal$cpp_unreleased_blocks())
  }
  is_right <- function(result, work) isTRUE(all.equal(result, work[[2]], tolerance = 1e-6))
  options(gpubase.memory_limit = limit)
  before <- held(TRUE)

  try_once <- function(work, kind, nth, lasts) {
    if (kind == "compile") internal$cpp_forget_kernels(device)
    internal$cpp_plan_fault(match(kind, c("allocation", "copy", "compile", "launch", "wait")), nth, lasts)
    result <- tryCatch(work[[1]](), error = identity)
    struck <- internal$cpp_plan_fault(0, 1, FALSE)
    outcome <- if (is_right(result, work)) "right" else class(result)[[1]]
    data.frame(
      kind, nth, lasts, struck, outcome, is_intact = identical(as.vector(kept), c(1, 2, 3)),
      recovers = is_right(work[[1]](), work),
      leaks = !identical(held(FALSE), before) && !identical(held(TRUE), before)
    )
  }
  try_all <- function(name, kind, lasts) {
    rows <- list(try_once(works[[name]], kind, 1, lasts))
    while (rows[[length(rows)]]$struck) {
      rows <- c(rows, list(try_once(works[[name]], kind, length(rows) + 1, lasts)))
    }
    cbind(work = name, do.call(rbind, rows))
  }
  plans <- expand.grid(name = names(works), kind = kinds, lasts = TRUE, stringsAsFactors = FALSE)
  # A shortage that passes should be ridden out.
  plans <- rbind(plans, transform(plans[plans$kind == "allocation" & plans$name %in% names(works)[1:4], ], lasts = FALSE))
  do.call(rbind, Map(try_all, plans$name, plans$kind, plans$lasts))
}

expect_survival <- function(device, kinds, limit = Inf, env = character()) {
  env <- c(env, GPUBASE_TEST_FAULTS = "true", GPUBASE_DEVICE = device)
  seen <- in_new_r(fail_in_turn, kinds, limit, env = env)
  errors <- c(allocation = "memory", copy = "device", compile = "compile", launch = "device", wait = "device")
  is_classed <- seen$outcome == paste0("gpubase_", errors[seen$kind], "_error")
  # Work may get by without some memory, as it does without a view of the host's.
  may_be_right <- !seen$struck | seen$kind == "allocation"
  is_sound <- (is_classed & seen$struck | may_be_right & seen$outcome == "right") &
    seen$is_intact & seen$recovers & !seen$leaks
  expect_identical(seen[!is_sound, ], seen[0, ])
  expect_setequal(seen$kind[is_classed], kinds)
  expect_setequal(seen$work[is_classed], seen$work)
}

test_on_devices("each failure of a driver is a classed error, and leaves no trace", devices = driver_devices(), {
  skip_on_cran()
  skip_if_not_installed("Matrix")
  expect_survival(device, c("allocation", "copy", "compile", "launch", "wait"))
})

test_on_devices("the same holds while data are streamed", devices = driver_devices(), {
  skip_on_cran()
  skip_if_not_installed("Matrix")
  expect_survival(device, c("allocation", "copy", "launch"), 5e5, c(GPUBASE_ZERO_COPY = "off"))
})

test_on_devices("arrays outlive the unloading of the package", {
  seen <- in_new_r(env = c(GPUBASE_DEVICE = device), function() {
    kept <- gpu_array(as.double(1:1e5))
    dropped <- list(gpu_array(1:10) + 1, gpu_sum(kept))
    folder <- find.package("gpubase")
    unloadNamespace("gpubase")
    library(gpubase)
    first <- gpu_sum(unserialize(serialize(kept, NULL)))
    unloadNamespace("gpubase")
    library.dynam.unload("gpubase", folder)
    rm(dropped)
    gc()
    library(gpubase)
    c(first, gpu_sum(kept), gpu_sum(unserialize(serialize(kept, NULL))))
  })
  expect_identical(seen, rep(5000050000, 3))
})

test_on_devices("two processes fill one kernel cache", devices = driver_devices(), {
  cache <- withr::local_tempdir()
  work <- function() {
    library(gpubase)
    profile <- gpu_profile(values <- c(gpu_sum(1:4 + 0), gpu_pvar(5, c(1, 3)), gpu_gemm(1:2, 3:4)))
    list(values = values, compiled = sum(profile$kind == "compile"))
  }
  env <- c(R_USER_CACHE_DIR = cache, GPUBASE_DEVICE = device)
  both <- replicate(2, callr::r_bg(work, env = c(env, callr::rcmd_safe_env())))
  for (process in both) {
    process$wait(120000)
    expect_identical(process$get_result()$values, c(10, 2, 11))
  }
  expect_identical(in_new_r(work, env = env), list(values = c(10, 2, 11), compiled = 0L))
})

test_on_devices("sizes that overflow or pass a limit are refused at once", {
  most <- .Machine$integer.max
  long <- gpu_runif(2^40)
  column <- gpu_runif(c(most, 1))
  calls <- expression(
    gpu_runif(2^53), gpu_rnorm(c(most, most)), gpu_runif(c(most, most, most)), gpu_runif(c(2^31, 1)),
    rep(long, 2^30), rep(long, each = 2^40), outer(column, column), tcrossprod(column),
    column %*% t(column), cbind(long, 1), rbind(column, 1), dist(column), diag(gpu_runif(most)),
    `length<-`(long, 2^60), `dim<-`(long, c(2^40, 1)), gpu_eval(long), t(long), gpu_gemm(1:2^31, t(1:2)),
    gpu_logit_fit(1:3, c(0, 1, 0), method = "nuts", chains = 4096, draws = 1e9)
  )
  before <- memory_in_use(device)
  for (call in calls) {
    error <- tryCatch(eval(call), error = identity)
    expect_true(inherits(error, c("gpubase_input_error", "gpubase_memory_error")), label = deparse1(call))
  }
  expect_identical(memory_in_use(device), before)
})
