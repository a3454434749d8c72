# What gpu_benchmark() prints, for the owner of a card to paste into a bug tracker.

time_posteriors <- function(devices, scale) {
  inputs <- with_seed(1, logit_inputs(max(1000, round(250000 * scale)), 20))
  cases <- expand.grid(device = devices, method = c("bayes", "nuts"), stringsAsFactors = FALSE)
  maximum <- gpu_logit_fit(inputs[[1]], inputs[[2]], device = "cpu")
  do.call(rbind, unname(Map(cases$method, cases$device, f = function(method, device) {
    run <- function(...) {
      gpu_logit_fit(inputs[[1]], inputs[[2]], method = method, seed = 1, device = device, ...)
    }
    # This compiles the kernels.
    suppressWarnings(run(warmup = 5, draws = 5))
    start <- cpp_seconds()
    fit <- run()
    data.frame(
      method, size = format_dims(dim(inputs[[1]])), device, precision = fit$precision,
      seconds = cpp_seconds() - start, ess = round(min(fit$convergence[, "ess_bulk"])),
      shift = max(abs(coef(fit) - coef(maximum)) / sqrt(diag(vcov(maximum))))
    )
  })))
}

#' @export
print.gpu_benchmark <- function(x, digits = 3, ...) {
  machine <- attr(x, "machine")
  if (!is.null(machine)) {
    cat_machine(machine$devices, machine$rates)
    cat("\n")
  }
  print.data.frame(x, digits = digits, row.names = FALSE)
  if (!is.null(attr(x, "posteriors"))) {
    cat("\n")
    print(attr(x, "posteriors"), digits = digits, row.names = FALSE)
  }
  invisible(x)
}
