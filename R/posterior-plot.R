#' @rdname gpu_posterior
#' @export
plot.gpu_posterior <- function(x, type = c("trace", "intervals", "levels"), parm = NULL,
                               level = 0.95, ...) {
  type <- check_choice(type, "type", c("trace", "intervals", "levels"))
  chosen <- select_parameters(x, parm %||% if (type == "trace") shared_parameters(x))
  if (length(chosen) == 0) stop_input("`parm` chooses no coefficient.")
  if (type == "levels") {
    plot_levels(x, level)
  } else if (type == "trace") {
    plot_traces(x$draws[, , if (is.null(parm)) utils::head(chosen, 12) else chosen, drop = FALSE])
  } else {
    if (is.null(parm) && is_own_posterior(x)) chosen <- utils::head(chosen, 2 * most_shown)
    plot_intervals(
      colMeans(x$draws, dims = 2)[chosen], confint(x, chosen, 0.5), confint(x, chosen, level), level
    )
  }
  invisible(x)
}

#' @exportS3Method graphics::pairs gpu_posterior
pairs.gpu_posterior <- function(x, ..., pars = NULL, pch = ".") {
  chosen <- select_parameters(x, pars %||% utils::head(shared_parameters(x), 8), "pars")
  if (length(chosen) < 2) stop_input("`pairs()` needs at least two parameters.")
  graphics::pairs(some_draws(x, chosen), ..., pch = pch)
}

plot_traces <- function(draws) {
  names <- dimnames(draws)$variable
  old <- graphics::par("mfrow", "cex", "mar", "mgp")
  graphics::par(
    mfrow = grDevices::n2mfrow(min(length(names), 12)), mar = c(3, 3, 2, 1), mgp = c(1.8, 0.6, 0)
  )
  on.exit(graphics::par(old))
  colours <- grDevices::hcl.colors(ncol(draws), "Dark 3", alpha = 0.7)
  for (name in names) {
    graphics::matplot(
      matrix(draws[, , name], nrow(draws)),
      type = "l", lty = 1, col = colours, main = name, xlab = "Draw", ylab = ""
    )
  }
}

plot_intervals <- function(means, inner, outer, level) {
  places <- rev(seq_along(means))
  old <- list(mar = graphics::par("mar"))
  on.exit(graphics::par(old))
  graphics::par(mar = replace(old$mar, 3, 1))
  make_room_for_labels(names(means))
  plot(
    means, places,
    xlim = range(outer, inner, 0), ylim = c(0.5, length(means) + 0.5), yaxt = "n", ylab = "",
    xlab = paste0("Mean, with 50% and ", 100 * level, "% intervals"), pch = 19
  )
  graphics::axis(2, places, names(means), las = 1)
  graphics::abline(v = 0, col = "grey")
  graphics::segments(outer[, 1], places, outer[, 2])
  graphics::segments(inner[, 1], places, inner[, 2], lwd = 3)
}

# In the left margin, up to half of the figure.
make_room_for_labels <- function(labels) {
  widest <- max(graphics::strwidth(labels, "inches")) + 0.4
  graphics::par(mai = replace(graphics::par("mai"), 2, min(widest, graphics::par("fin")[[1]] / 2)))
}
