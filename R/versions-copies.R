# The functions whose copies have been announced.
announced <- new.env()

# The core calls this before it copies more than `gpubase.copy_limit` to the host.
announce_copy <- function(size) {
  cause <- cause_of_copy(sys.nframe() - 1)
  asked_for <- c("as.array", "as.matrix", "as.vector", "save", "save.image", "saveRDS", "serialize")
  if (cause %in% asked_for || isTRUE(announced[[cause]])) {
    return(invisible())
  }
  announced[[cause]] <- TRUE
  advice <- if (cause %in% mask_names) {
    paste0("gpubase's own `", cause, "()` covers the usual cases on the device.")
  } else if (cause %in% names(device_versions)) {
    paste0("Under `gpu_accelerate()`, the usual cases of `", cause, "()` stay on the device.")
  } else {
    paste(
      "The functions in ?`gpu_array-methods` keep the work on the device, if a device array is",
      "their first argument or the target of the assignment."
    )
  }
  text <- paste0(
    "gpubase is copying ", size, " of a device array to R's memory for ",
    if (cause == top_level) cause else paste0("`", cause, "()`"), ". ", advice,
    " `as.array()` makes the copy without this message.\n"
  )
  message(structure(
    list(message = text, call = NULL), class = c("gpubase_copy_message", "message", "condition")
  ))
}

top_level <- "code at the top level"

# The name of the package's function that the user's code called. R's primitives have no frame, so
# for those it is the user's own function.
cause_of_copy <- function(frame) {
  chain <- callers_of(frame)
  functions <- lapply(chain, sys.function)
  is_runner <- vapply(functions, function(f) {
    is.primitive(f) || any(vapply(c(eval, do.call, lapply, vapply, mapply), identical, NA, f))
  }, NA)
  is_inside <- vapply(functions, function(f) !is.primitive(f) && is_packaged(f), NA)
  inside <- seq_len(sum(cumprod(is_inside)))
  if (length(chain) == 0 || length(inside) == 0 && is_runner[[1]]) {
    return(top_level)
  }
  # What lapply() calls is named FUN, and then its method knows the name.
  names <- vapply(chain[seq_len(max(1, inside[!is_runner[inside]]))], name_in, "")
  Find(function(name) name != "FUN", names, right = TRUE) %||% "FUN"
}
