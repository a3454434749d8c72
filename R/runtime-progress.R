wants_progress <- function(seconds) {
  isTRUE(getOption("gpubase.progress", interactive())) &&
    seconds >= getOption("cli.progress_show_after", 2)
}

# The core calls this during long work. The bar lives and ends with the function that called the
# core.
show_progress <- function(label, fraction, seconds) {
  if (!wants_progress(seconds)) {
    return(invisible())
  }
  owner <- sys.frame(-1)
  owner$.bar <- owner$.bar %||% cli::cli_progress_bar(
    total = 1000, auto_terminate = FALSE, .envir = owner,
    format = "{cli::pb_status} {cli::pb_bar} {cli::pb_percent}"
  )
  cli::cli_progress_update(
    set = round(1000 * fraction), status = label, id = owner$.bar, force = TRUE, .envir = owner
  )
}
