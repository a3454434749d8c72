#' See where the time went
#'
#' Runs an expression and lists what gpubase's devices did for it. Times are from each device's own
#' event clock, or the host's for compiling and for `"cpu"`. Outside `gpu_profile()` nothing is
#' timed.
#'
#' `print()` sums the rows up, with the bandwidth that each step achieved, and says when no GPU was
#' used, or when compiling or transfers took longer than computing. `plot()` draws a lane for each
#' stream of each device. The gaps are the host's time, and bars above one another overlap.
#'
#' Element-wise arithmetic stays pending until its values are needed. If `expr` gives a pending
#' array, that is computed within the profile. Use [gpu_eval()] for others.
#'
#' @param expr An R expression. Its value is dropped, so assign what you want to keep.
#' @param x A profile.
#' @param ... For `plot()`, graphical parameters such as `main` and `xlim`.
#' @return A data frame of class `gpu_profile` with a row for each step, in order of their start:
#'   * `device`: its id.
#'   * `kind`: `"compile"`, `"upload"`, `"kernel"`, `"library"` or `"download"`. Compiling has a row
#'     only where the call waited for it. An expression that has no kernel of its own yet is
#'     computed by the kernel `interpret`.
#'   * `name`: that of the kernel or the library's function, or the type that was copied.
#'   * `start` and `duration`: seconds, counted from the call.
#'   * `bytes`: those copied, or the size of the operands and the result, or `NA`. For your own
#'     kernel it is the size of all its arrays.
#'   * `stream`: where steps run one after another. `"host"` has the compiling.
#'
#'   A subset of it, such as `x[]`, is an ordinary data frame.
#' @export
#' @example inst/examples/profile.R
gpu_profile <- function(expr) {
  if (missing(expr)) stop_input("`expr` is missing.")
  mark <- cpp_open_profile()
  # After an error in `expr`, a second one from the device would only hide it.
  on.exit(tryCatch(cpp_close_profile(mark), gpubase_error = identity))
  start <- cpp_seconds()
  if (is_gpu_array(expr)) cpp_wait_for(list(expr))
  on.exit()
  rows <- list2DF(cpp_close_profile(mark))
  rows$start <- pmax(rows$start - start, 0)
  rows$bytes[rows$bytes == 0] <- NA
  rows <- rows[order(rows$start), ]
  structure(rows, row.names = seq_len(nrow(rows)), class = c("gpu_profile", "data.frame"))
}

#' @export
`[.gpu_profile` <- function(x, ...) {
  class(x) <- setdiff(class(x), "gpu_profile")
  x[...]
}

activity_colours <- c(
  compile = "#999999", upload = "#E69F00", kernel = "#0072B2", library = "#009E73",
  download = "#D55E00"
)

has_profile_columns <- function(x) {
  all(c("device", "kind", "name", "start", "duration", "bytes", "stream") %in% names(x))
}

#' @rdname gpu_profile
#' @export
print.gpu_profile <- function(x, ...) {
  if (!has_profile_columns(x)) {
    return(NextMethod())
  }
  if (nrow(x) == 0) {
    cat("<gpu_profile: nothing ran on any device>\n")
    return(invisible(x))
  }
  cat(sprintf(
    "<gpu_profile: %s %s in %s ms>\n", whole_number(nrow(x)), ngettext(nrow(x), "step", "steps"),
    three_digits(1000 * max(x$start + x$duration))
  ))
  print(profile_totals(x[]), row.names = FALSE)
  writeLines(strwrap(profile_advice(x)))
  invisible(x)
}

three_digits <- function(x) {
  shown <- formatC(signif(x, 3), 3, format = "fg", big.mark = thousands_mark())
  ifelse(is.finite(x), trimws(shown), "")
}

profile_totals <- function(rows) {
  step <- paste(rows$device, rows$kind, rows$name)
  # Work that is cut into pieces has its bytes on the first.
  amounts <- data.frame(calls = 1L, rows[c("duration", "bytes")])
  sums <- rowsum(amounts, step, reorder = FALSE, na.rm = TRUE)
  sums$bytes[sums$bytes == 0] <- NA
  totals <- data.frame(
    rows[!duplicated(step), c("device", "kind", "name")],
    calls = sums$calls, ms = three_digits(1000 * sums$duration),
    share = sprintf("%.0f%%", 100 * sums$duration / sum(sums$duration)),
    MB = three_digits(sums$bytes / 1e6), "GB/s" = three_digits(sums$bytes / sums$duration / 1e9),
    check.names = FALSE
  )
  totals[order(-sums$duration), ]
}

profile_advice <- function(x) {
  seconds <- function(...) sum(x$duration[x$kind %in% c(...)])
  copying <- seconds("upload", "download")
  computing <- seconds("kernel", "library")
  devices <- gpu_devices()
  processors <- devices$id[devices$kind == "cpu"]
  c(
    character(),
    if (all(x$device %in% processors)) "No GPU was used: see `gpu_sitrep()`.",
    if (copying > computing) {
      sprintf(
        "Transfers dominate: %s ms of copying for %s ms of computing. %s",
        three_digits(1000 * copying), three_digits(1000 * computing),
        "Keep data on the device with `gpu_array()`."
      )
    },
    if (seconds("compile") > copying + computing) "Compiling took longest. It is done only once."
  )
}

#' @rdname gpu_profile
#' @export
plot.gpu_profile <- function(x, ...) {
  if (!has_profile_columns(x)) stop_input("`x` must have all the columns of `gpu_profile()`.")
  lane <- factor(paste(x$device, x$stream))
  height <- nlevels(lane) + 1 - as.integer(lane)
  ends <- 1000 * (x$start + x$duration)
  label_lines <- max(0, graphics::strwidth(levels(lane), "inches")) / graphics::par("csi")
  old <- graphics::par(mar = replace(graphics::par("mar"), 2, label_lines + 2))
  on.exit(graphics::par(old))
  frame <- list(
    x = NA, xlim = c(0, max(ends, 1e-3)), ylim = c(0.5, nlevels(lane) + 1), xlab = "Milliseconds",
    ylab = "", yaxt = "n", bty = "n"
  )
  do.call(plot, utils::modifyList(frame, list(...)))
  if (nrow(x) > 0) {
    graphics::axis(2, rev(seq_len(nlevels(lane))), levels(lane), las = 1, tick = FALSE)
    colours <- activity_colours[x$kind]
    starts <- 1000 * x$start
    graphics::rect(starts, height - 0.3, ends, height + 0.3, col = colours, border = colours)
    shown <- activity_colours[names(activity_colours) %in% x$kind]
    graphics::legend("top", names(shown), fill = shown, border = NA, horiz = TRUE, bty = "n")
  }
  invisible(x)
}
