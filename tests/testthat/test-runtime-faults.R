# Pairs of a piece of work and its right result.
dense_works <- function() {
  x <- matrix(rnorm(6e4), ncol = 6)
  y <- as.double(x[, 1] + rlogis(1e4) > 0)
  sample <- function() {
    coef(suppressWarnings(gpu_logit_fit(
      x[1:99, 1], y[1:99],
      method = "nuts", warmup = 0, draws = 1, chains = 1, max_treedepth = 1, seed = 1
    )))
  }
  list(
    sum = list(function() gpu_sum(x), sum(x)),
    pvar = list(function() gpu_pvar(x[, 1], y), (var(x[, 1]) + var(y)) / 2),
    gemm = list(function() gpu_gemm(x, x, trans_a = TRUE), crossprod(x)),
    mle = list(function() coef(gpu_logit_fit(x, y)), coef(glm(y ~ x, binomial))),
    nuts = list(sample, sample()),
    array = list(function() as.vector(colSums(sqrt(gpu_array(x)^2))), colSums(abs(x)))
  )
}

sparse_works <- function() {
  a <- Matrix::Matrix(c(3, -1, -1, 2), 2, sparse = TRUE)
  x <- Matrix::Matrix(rep(0:1, 4), sparse = TRUE)
  list(
    solve = list(function() as.vector(solve(gpu_sparse(a), c(1, 3))), c(1, 2)),
    mle = list(function() coef(gpu_logit_fit(x, c(0, 0, 1, 1, 0, 0, 1, 1))), c(0, 0))
  )
}

# Runs in a new R behind the test driver of src/backend/gpu/faults.h. For each plan, it fails the
# first, second ... call of that kind in that work until none is left, and says what happened.
fail_in_turn <- function(make_works, plans, limit) {
  internal <- asNamespace("gpubase")
  kinds <- c("allocation", "copy", "compile", "launch", "wait")
  device <- gpu_device()
  set.seed(1)
  works <- make_works()
  kept <- gpu_array(c(1, 2, 3))
  held <- function() {
    gc()
    c(internal$cpp_memory(device, TRUE)[["in_use"]], internal$cpp_unreleased_blocks())
  }
  is_right <- function(result, work) {
    isTRUE(all.equal(unname(result), unname(work[[2]]), tolerance = 1e-6))
  }
  try_once <- function(work, kind, nth, lasts) {
    internal$cpp_memory(device, TRUE)
    if (kind == "compile") internal$cpp_forget_kernels(device)
    internal$cpp_plan_fault(match(kind, kinds), nth, lasts)
    result <- tryCatch(work[[1]](), error = identity)
    data.frame(
      nth, struck = internal$cpp_plan_fault(0, 1, FALSE),
      outcome = if (is_right(result, work)) "right" else class(result)[[1]],
      is_intact = identical(as.vector(kept), c(1, 2, 3)), recovers = is_right(work[[1]](), work)
    )
  }
  options(gpubase.memory_limit = limit, warn = 2)
  before <- held()
  do.call(rbind, Map(plans$work, plans$kind, plans$lasts, f = function(work, kind, lasts) {
    rows <- list()
    while (length(rows) == 0 || rows[[length(rows)]]$struck) {
      rows <- c(rows, list(try_once(works[[work]], kind, length(rows) + 1, lasts)))
    }
    # The flags of warnings take one block outside the pool, for good.
    cbind(work, kind, lasts, do.call(rbind, rows), leaks = any(held() - before > c(0, 1)))
  }))
}

fault_errors <- c(
  allocation = "memory", copy = "device", compile = "compile", launch = "device", wait = "device"
)

expect_survival <- function(device, make_works, work, kind, limit = Inf, env = character()) {
  plans <- expand.grid(work = work, kind = kind, lasts = TRUE, stringsAsFactors = FALSE)
  # A shortage that passes may be ridden out.
  plans <- rbind(plans, data.frame(work = work[[1]], kind = "allocation", lasts = FALSE))
  environment(make_works) <- globalenv()
  env <- c(env, GPUBASE_TEST_FAULTS = "true", GPUBASE_DEVICE = device)
  seen <- in_new_r(fail_in_turn, make_works, plans, limit, env = env)
  is_classed <- seen$outcome == paste0("gpubase_", fault_errors[seen$kind], "_error")
  may_be_right <- !seen$struck | seen$kind == "allocation"
  is_sound <- (is_classed & seen$struck | may_be_right & seen$outcome == "right") &
    seen$is_intact & seen$recovers & !seen$leaks
  expect_identical(seen[!is_sound, ], seen[0, ])
  expect_setequal(seen$kind[is_classed], kind)
  expect_setequal(seen$work[is_classed], work)
}

test_kernels("each failure of a driver is a classed error, and leaves no trace", {
  skip_on_cran()
  works <- c("mle", "sum", "pvar", "gemm", "nuts", "array")
  expect_survival(device, dense_works, works, names(fault_errors))
})

test_kernels("the same holds while data are streamed", {
  skip_if_brief(device)
  skip_on_cran()
  expect_survival(
    device, dense_works, c("gemm", "sum", "pvar", "mle"), c("allocation", "copy", "launch"), 5e5,
    c(GPUBASE_ZERO_COPY = "off")
  )
})

test_kernels("and for sparse matrices", {
  skip_if_brief(device)
  skip_on_cran()
  skip_if_not_installed("Matrix")
  expect_survival(device, sparse_works, c("solve", "mle"), c("allocation", "copy", "launch"))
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
    gpu_runif(2^53), gpu_rnorm(c(most, most)), gpu_runif(c(most, most, most)),
    gpu_runif(c(2^31, 1)),
    rep(long, 2^30), rep(long, each = 2^40), outer(column, column), crossprod(long),
    column %*% t(column), cbind(long, 1), rbind(column, 1), diag(gpu_runif(most)),
    `length<-`(long, 2^60), `dim<-`(long, c(2^40, 1)), gpu_eval(long), t(long),
    gpu_gemm(1:2^31, t(1:2)),
    gpu_logit_fit(1:3, c(0, 1, 0), method = "nuts", chains = 4096, draws = 1e9)
  )
  before <- memory_in_use(device)
  withr::local_options(gpubase.memory_limit = before + 1e8)
  expect_input_error(tcrossprod(column), "2,147,483,647 x 2,147,483,647: too large")
  expect_input_error(dist(column), "too large")
  for (call in calls) {
    error <- tryCatch(suppressWarnings(eval(call)), error = identity)
    expect_true(
      inherits(error, c("gpubase_input_error", "gpubase_memory_error")), label = deparse1(call)
    )
  }
  expect_identical(memory_in_use(device), before)
})
