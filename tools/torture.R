# Calls the wrappers in src/r_*.cpp while R collects garbage at each of its allocations, and
# compares the results with those of an ordinary call.
library(gpubase)
gpu_device(setdiff(c(gpu_devices()$id, "cpu"), "cpu")[[1]])
internal <- asNamespace("gpubase")

# Torturing the R code around the wrappers too would take hours.
seen <- character()
tortured <- function(wrapper_name) {
  routine <- internal[[paste0("_gpubase_", wrapper_name)]]
  wrapper <- function() {
    given <- mget(as.character(names(formals())), environment())
    if (sum(seen == wrapper_name) < 2) {
      seen <<- c(seen, wrapper_name)
      gctorture(TRUE)
      on.exit(gctorture(FALSE))
    }
    do.call(.Call, c(list(routine), unname(given)), quote = TRUE)
  }
  formals(wrapper) <- formals(internal[[wrapper_name]])
  wrapper
}

likelihood <- function(p, x, y) {
  eta <- x %*% p[1:4] + cumsum(p[1:2])[y + 1] + rowsum(x[, 1] * p[[1]], y)[y + 1]
  eta[x[, 1] > 1] <- p[[2]]
  eta[eta > 30] <- 30
  eta[[1]] <- 0
  spread <- diag(exp(p[1:2]))
  if (p[[1]] > 100) return(Inf)
  sum(p^2, colSums(chol(spread)), solve(spread, 1:2), rep(p, 2)[3]) -
    sum(dnorm(y, eta, log = TRUE))
}

recorded_work <- function(x, y) {
  d <- data.frame(x, y, time = 1:10)
  own <- gpu_mle(numeric(4), likelihood, x = x, y = y)
  draws <- function(fit) as.matrix(suppressWarnings(fit))
  cox <- gpu_glm(survival::Surv(time, y) ~ a, gpu_family("cox"), d)
  beta <- gpu_glm(plogis(b) ~ a, gpu_family("beta"), d)
  linear <- suppressMessages(gpu_glm(a + 3 * y ~ (1 | y), gaussian, d))
  unrecorded <- gpu_family(function(y, mu) -besselK(1 + 0 * mu, 0) * (y - mu)^2)
  # The recorder calls these routines without their wrappers.
  steps <- eval(quote(while_recording(c(0.5, 2), function(session) {
    p <- cpp_recorded_parameters(c(0.5, 2))
    places <- cpp_positions_like(p, 0)
    recorded <- list(
      cpp_record_operation("+", list(p, 1)), cpp_record_take(list(p), places[2:1]),
      cpp_record_assignment(p, places[1], 3), cpp_record_selection(p, c(TRUE, FALSE)),
      cpp_record_masked_assignment(p, c(TRUE, FALSE), 0), cpp_record_fold(p, "sum", NULL),
      cpp_record_lookup(p, gpu_array(2:1)), cpp_record_product(p, p, c(1, 2, 1), 0L, NULL),
      cpp_record_distribution("d", "norm", list(1, p, 1), TRUE, TRUE)
    )
    peeked <- lapply(Filter(Negate(is.null), recorded), cpp_peek)
    found <- list(peeked, cpp_has_recorded(list(p)), cpp_are_for_recording(list(p)))
    cpp_drop_recording(session)
    found
  })), internal)
  upload <- internal$cpp_upload(x, gpu_device())
  gradient <- gpu_gradient(function(p, x) sum(p * x))
  list(
    steps, sum(internal$cpp_uploaded_array(upload, NULL)), internal$cpp_upload_release(upload),
    gradient(1, x = x), gradient(2, x = x),
    coef(gpu_glm(survival::Surv(time, y) ~ y + survival::strata(y), gpu_family("cox"), d)),
    coef(linear), vcov(suppressMessages(gpu_glm(time ~ (1 | y), Gamma("log"), d))),
    coef(own), vcov(own), gpu_gradient(likelihood)(numeric(4), x = x, y = y),
    coef(suppressMessages(gpu_mle(1, function(p) besselK(1 + p^2, 0) + p^2))),
    draws(gpu_sample(0, function(p) -p^2, warmup = 2, draws = 4, seed = 1)),
    predict(cox, d, "survival", times = 5), vcov(beta, type = "HC0"),
    coef(suppressMessages(gpu_glm(b ~ a, unrecorded, d))),
    draws(update(beta, method = "nuts", warmup = 2, draws = 4, seed = 1)),
    coef(gpu_glm(time ~ a, quasi("log", "mu^3"), d)),
    coef(suppressWarnings(gpu_glm(y ~ a, binomial("log"), d)))
  )
}

work <- function() {
  set.seed(1)
  x <- matrix(rnorm(40), 10, dimnames = list(NULL, letters[1:4]))
  y <- rep(0:1, 5)
  g <- gpu_array(x)
  s <- gpu_sparse(Matrix::Matrix(crossprod(x), sparse = TRUE))
  kernel <- gpu_kernel(
    "__kernel void k(__global double* x, double y) { x[get_global_id(0)] += y; }"
  )
  posterior <- suppressWarnings(gpu_logit_fit(x[, 1], y, method = "nuts", warmup = 2, draws = 4))
  data <- internal$upload_model(internal$matrix_model(x, y, TRUE, NULL, NULL), NULL)
  target <- internal$posterior_target(data, list(), internal$resolve_priors(data, list(), list()))
  independent <- suppressWarnings(gpu_glm_fit(rnorm(500), rnorm(500), method = "bayes", draws = 4))
  prior <- gpu_glm_fit(x, y, method = "bayes", draws = 4, prior_only = TRUE)
  inputs <- list(list(x, y, NULL, NULL, 10, 4))
  rows <- internal$cpp_model_rows(inputs, NULL)
  answer <- function(query) list(internal$cpp_model_answer(rows, query))
  counts <- data.frame(x, g = c("a", "b"), n = c(0, 9, 1, 30, 2, 0, 14, 1, 0, 5))
  fit <- gpu_glm(n ~ a + g, gpu_negbin(), counts)
  grouped <- suppressWarnings(gpu_glm(
    n ~ a + (1 | g), poisson, counts, method = "nuts", precision = "mixed", warmup = 2, draws = 4
  ))
  algorithms <- gpu_accelerate(list(
    sort(g), median(g), unique(g[, 1]), match(g, x), findInterval(g, 0:1), apply(g, 2, cumsum),
    table(cut(g, 3)), Re(fft(g[, 1])), qr(g)$qr, eigen(crossprod(g))$values,
    qr.qty(qr(gpu_array(x, device = "cpu")), y)
  ))
  # The methods call these routines without their wrappers.
  steps <- eval(quote(list(
    cpp_apply_if_plain("dnorm", list(g, 0, 1)), cpp_operator_if_plain("+", g, x),
    cpp_math_if_plain("cumsum", g), cpp_extreme_if_plain("pmax", list(g, 0), FALSE),
    cpp_ifelse_if_plain(g > 0, g, 0), cpp_probability("pnorm", list(g, 0, 1), FALSE, TRUE),
    cpp_summarise_one("range", list(g), FALSE), cpp_mean(g, TRUE),
    cpp_margin(g, TRUE, FALSE, TRUE, 1, NULL), cpp_combine_if_plain(list(g, 1)),
    cpp_cbind_if_plain(list(g, y), quote(list(g, y)), 1), cpp_transpose_if_plain(g),
    cpp_repeat_if_plain(g, 2, 3), outer(g[1, ], g[2, ]), cpp_spread_if_plain(g, 2, 1:4),
    cpp_product_if_plain(g, NULL, TRUE, FALSE), cpp_product_if_plain(g, g, FALSE, TRUE),
    cpp_gram(g, 10, 4, TRUE), cpp_drop_if_plain(g[1, , drop = FALSE]),
    cpp_which_if_plain(gpu_array(x > 0, device = "cpu")), cpp_to_host_if_plain(g, TRUE),
    cpp_as_matrix(g, c(4, 10)), cpp_first_array(list(x, g)), cpp_real_type(list(g)),
    cpp_is_array(g),
    cpp_is_numbers(g), cpp_is_plain(g), cpp_are_plain(list(g)), cpp_lacks_doubles(list(g)),
    cpp_type(g), cpp_coerce(g, "float", NULL), cpp_with_attributes(g, NULL),
    cpp_apply("exp", list(g), NULL), cpp_dropped_shape(1:2, NULL), determinant(crossprod(g)),
    cpp_solve_factors(crossprod(g), g[1, ], 4, TRUE), cpp_assign(g + 1, list(2), 0, FALSE),
    cpp_concatenate(list(g, g)), fold(g, "greatest", c(10, 4, 1)), cpp_scan(g, "sum"),
    cpp_reversed(g), cpp_from_one(cpp_true_positions(g > 0, FALSE), 40),
    cpp_scatter_indices(true_positions(g > 0), 40, FALSE),
    cpp_base_name_of(max, c("min", "max")), cpp_still_means(quote(max), globalenv(), max),
    sort(unlist(cpp_uses_of_names(list(quote(lapply(g(x), f))), "lapply"), use.names = FALSE))
  )), list(g = g, x = x, y = y), internal)
  panel <- gpu_glm(n ~ a | g + y, poisson, cbind(counts, y = rep(1:2, each = 5)))
  results <- c(algorithms, steps, recorded_work(x, y), list(
    as.matrix(grouped), internal$cpp_who_dispatches(list(x, g)), internal$cpp_has_tuned_blas(),
    summary(fit)$deviance.resid, vcov(panel, cluster = ~g), coef(gpu_lasso(x, y, nfolds = 0)),
    gpu_sum(x), gpu_pvar(x, y), gpu_gemm(x, x, trans_a = TRUE), gpu_eval(g + g), -exp(g), t(g),
    g[2:3, ], replace(g, 2, 0), cumsum(g), colSums(g), range(g), which(g > 0), cbind(g, 1),
    var(g[, 1]),
    solve(crossprod(g)), chol(crossprod(g)), gpu_rnorm(3), rowSums(gpu_runif(c(2, 4))), mean(g),
    unserialize(serialize(g, NULL)), unserialize(serialize(s, NULL, version = 2)) %*% 1:4,
    solve(s, 1:4), rowSums(t(s * 1:4 * NA^0), na.rm = TRUE), as.matrix(gpu_sparse(s, "float")),
    coef(gpu_logit_fit(x[, 1], y)), coef(gpu_logit_fit(Matrix::Matrix(x[, 1], sparse = TRUE), y)),
    summary(posterior)$coefficients, kernel(1:2, 3), gpu_profile(gpu_sum(y))$kind, gpu_sitrep(),
    gpu_memory()[["limit"]], gpu_device(gpu_device()), internal$cpp_has_device("cpu"),
    internal$cpp_posterior_gradient(target, diag(5)), as.matrix(independent), as.matrix(prior),
    predict(posterior, interval = TRUE), internal$column_greatest(g, 2),
    internal$cpp_summarise_parts(list(x), list(statistic = 0L, power = 0L), NULL),
    internal$cpp_sparse_replace_missing(s, FALSE) %*% 1:4,
    internal$cpp_model_data(answer, TRUE, internal$logistic$codes, NULL, FALSE, "double")$weight,
    fitted(fit), unserialize(serialize(fit$weights, NULL)), model.matrix(fit), gpu_effects(fit),
    vcov(fit, cluster = ~g), internal$cpp_unsaved_value(internal$cpp_unsaved(x)),
    internal$cpp_model_release_rows(rows),
    internal$cpp_with_temporary_arrays(function() sum(g + 1)),
    unserialize(serialize(kernel, NULL))(1:2, 3), internal$cpp_default_threads(),
    internal$cpp_duplicate(list(x)), dist(gpu_array(x, device = "cpu")), drop(g[1, , drop = FALSE]),
    g[-2, g[1, ] > 0], `[<-`(g, -2, 1, value = 0), gpu_array(scale(g), "float")
  ))
  lapply(results, internal$to_host)
}

# R's own code reads, copies and saves arrays through their ALTREP methods, so here all is tortured.
library(testthat)
source("tests/testthat/helper-values.R")
to_host <- internal$to_host
set.seed(1)
expect_values_like_plain(40, function(step) {
  gctorture2(25)
  on.exit(gctorture(FALSE))
  step
})

expected <- work()
wrappers <- Filter(function(name) is.function(internal[[name]]), ls(internal, pattern = "^cpp_"))
for (name in wrappers) {
  unlockBinding(name, internal)
  internal[[name]] <- tortured(name)
}
stopifnot(identical(work(), expected))
# These load and unload the package, or exist for its tests.
spared <- paste0("cpp_", c(
  "start", "stop", "compile_for_cuda", "forget_kernels", "kernel_sources", "plan_fault",
  "pretend_rates", "unreleased_blocks", "foresee_common_kernels", "seconds_waited_for_compilers",
  "choose_tier", "operations_with_rules"
))
missed <- setdiff(wrappers, c(seen, spared))
if (length(missed) > 0) stop("Not called: ", toString(missed))
cat("Under torture,", length(unique(seen)), "wrappers gave the same results.\n")
