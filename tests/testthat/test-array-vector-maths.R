# The CPU's vector loops, on each instruction set that the machine has.

# The names in exact-maths.csv that are not calls of R's function on `a`.
maths_calls <- alist(
  `^` = a^b, atan2 = atan2(a, b), log_pnorm = pnorm(a, log.p = TRUE),
  log_dnorm = dnorm(a, log = TRUE), log_plogis = plogis(a, log.p = TRUE)
)

exact_maths <- local({
  rows <- read.csv(test_path("exact-maths.csv"), colClasses = c("character", rep("numeric", 5)))
  lapply(split(rows, rows$name), function(own) {
    name <- own$name[[1]]
    list(call = maths_calls[[name]] %||% call(name, quote(a)), inputs = own[c("a", "b")], own = own)
  })
})

job <- function(call, ..., type = "double") list(call = call, inputs = list(...), type = type)

# Each job's values and whether it warned, on the CPU with that instruction set.
on_instruction_set <- function(set, jobs) {
  in_new_r(function(jobs) {
    gpu_device("cpu")
    lapply(jobs, function(job) {
      run <- function() NULL
      body(run) <- job$call
      environment(run) <- list2env(lapply(job$inputs, gpu_array, job$type), parent = globalenv())
      has_warned <- FALSE
      value <- withCallingHandlers(as.vector(gpu_accelerate(run)()), warning = function(w) {
        has_warned <<- TRUE
        invokeRestart("muffleWarning")
      })
      list(value = value, has_warned = has_warned)
    })
  }, jobs, env = c(GPUBASE_SIMD = set, no_drivers))
}

in_base_r <- function(job) suppressWarnings(eval(job$call, job$inputs, asNamespace("stats")))

expect_each_close <- function(job, actual, tolerance) {
  expected <- in_base_r(job)
  is_close <- actual == expected | abs(actual / expected - 1) <= tolerance
  is_right <- is_close %in% TRUE | (is.na(actual) & is.na(expected))
  testthat::expect_identical(which(!is_right), integer(), label = deparse(job$call))
}

# Calls `check` on each job and its outcome.
test_on_sets <- function(description, jobs, check) {
  for (set in c("baseline", "avx2", "avx512")) {
    test_that(paste0(description, " [", set, "]"), {
      skip_if_not("cpu" %in% test_devices(), "the CPU is not under test")
      Map(check, jobs, on_instruction_set(set, jobs))
    })
  }
}

test_on_sets("errors are within bounds over the whole range", exact_maths, function(job, seen) {
  rows <- job$own
  power <- floor(log2(abs(rows$value)))
  power <- power - (2^power > abs(rows$value))
  error <- (seen$value - rows$value) / 2^pmax(power - 52, -1074) - rows$rest
  expect_lte(max(abs(error)), rows$bound[[1]], label = deparse(job$call))
})

set.seed(1)
edges <- c(NA, NaN, Inf, -Inf, 0, -0, 1, -1, 2, -2, 0.5, 800, -800)
rounding_calls <- c(
  calls_to(c("floor", "ceiling", "trunc", "round"), a), alist(round(a, 2), round(a, 9))
)
all_calls <- c(lapply(exact_maths, `[[`, "call"), rounding_calls, alist(
  qnorm(a, 1, b, FALSE, TRUE), qlogis(a, 1, b, FALSE, TRUE), dlogis(a, 1, b, TRUE),
  pnorm(a, 1, b, FALSE), dnorm(a, 1, b), plogis(a, 1, b, FALSE)
))

test_on_sets(
  "special values and warnings are R's",
  lapply(all_calls, job, a = rep(edges, 5), b = rep(c(NA, 0, 1, 3, -1), each = length(edges))),
  function(job, seen) {
    expected <- in_base_r(job)
    label <- deparse(job$call)
    expect_each_close(job, seen$value, 1e-13)
    is_new_nan <- is.nan(expected) & !Reduce(`|`, lapply(job$inputs[all.vars(job$call)], is.na))
    expect_identical(seen$has_warned, any(is_new_nan) && job$call[[1]] != "^", label = label)
    if (identical(all.vars(job$call), "a")) {
      expect_identical(is.nan(seen$value), is.nan(expected), label = label)
      is_zero <- job$inputs$a %in% 0 & expected %in% 0
      expect_identical(1 / seen$value[is_zero], 1 / expected[is_zero], label = label)
    }
  }
)

halves <- c(-4000:4000 / 8, -999:999 / 1000 + 0.005, 2^(50:54) - 0.5, 0.5 - 2^-54, rnorm(999))
wholes <- expand.grid(a = -12:12, b = -12:14)
exact_jobs <- c(lapply(rounding_calls, job, a = halves), list(
  c(job(quote(log10(a)), a = c(1 / cumprod(rep(10, 22)), cumprod(rep(10, 22)))),
    list(exact = c(-(1:22), 1:22))),
  c(job(quote(log2(a)), a = 2^(-1074:1023)), list(exact = -1074:1023)),
  c(job(quote(a^0.5), a = (1:999 / 8) * (1:999 / 8)), list(exact = 1:999 / 8)),
  c(job(quote(a^3), a = -999:999 / 8), list(exact = (-999:999) * (-999:999) * (-999:999) / 512)),
  c(job(quote(a^b), a = wholes$a + 0, b = wholes$b + 0), list(exact = with(wholes, {
    product <- mapply(function(a, b) prod(rep(a, b)), a, abs(b))
    ifelse(b < 0, 1 / product, product)
  }))),
  c(job(quote(c(exp(a), cos(a), pnorm(a), lgamma(a + 1), lgamma(a + 2), qnorm(a + 0.5))), a = 0),
    list(exact = c(1, 1, 0.5, 0, 0, 0)))
))

test_on_sets("rounding, whole powers and their logs are exact", exact_jobs, function(job, seen) {
  expect_identical(seen$value, as.double(job$exact %||% in_base_r(job)), label = deparse(job$call))
})

fractions <- as_float(runif(301, 0.01, 0.99))
float_jobs <- lapply(all_calls, job, a = fractions, b = rep(2.5, 301), type = "float")

test_on_sets("floats are right to their last place", float_jobs, function(job, seen) {
  expect_each_close(job, seen$value, 2^-23)
})

# The same elements stand among usual ones, among special ones, and at the ends of short arrays.
usual <- c(runif(24), -runif(8), runif(8, 1, 12))
neighbours <- c(edges, 1e-310, 1e-9, -720, 1e12)
mixed <- c(rbind(usual, rep_len(neighbours, length(usual))))
test_on_sets(
  "an element's bits depend on neither its place nor its neighbours",
  lapply(all_calls, function(call) {
    job(bquote({
      f <- function(a, b = 1.7) .(call)
      short <- lapply(split(1:40, rep(1:8, c(1:7, 12))), function(at) f(usual[at]))
      c(f(usual), f(mixed)[c(TRUE, FALSE)], do.call(c, unname(short)))
    }), usual = usual, mixed = mixed)
  }),
  function(job, seen) {
    expect_identical(seen$value, rep(seen$value[seq_along(usual)], 3), label = deparse1(job$call))
  }
)

test_on_devices("the models' passes reach the ends of the range", {
  quantity <- function(family, name, eta) {
    likelihood <- as_likelihood(family, globalenv())
    as.vector(row_quantity(likelihood, name, gpu_array(eta), gpu_array(rep(1, length(eta)))))
  }
  eta <- c(-720, -705, 705, 709.7)
  expect_relative(quantity(poisson(), "mean", eta), exp(eta), 1e-10)
  means <- c(5e-324, 1e-310, 1e-300)
  expect_relative(quantity(poisson("identity"), "log_likelihood", means), log(means), 1e-15)
}, devices = intersect(test_devices(), "cpu"))
