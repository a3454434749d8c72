# What a function sees while it runs on resident data. Plain R does not check such a run, so the
# function must have no way to tell a device array from a vector, or to keep one. It sees only the
# functions here and the user's own. Any other ends the run.

resident_syntax <- c(
  "{", "(", "<-", "=", "if", "for", "while", "break", "next", "function", "return", "&&", "||", ":",
  "switch"
)

resident_functions <- c(
  "+", "-", "*", "/", "^", "&", "|", "!", "%*%", "[<-", "abs", "all", "any", "as.double", "as.list",
  "as.numeric", "atan", "c", "cbind", "colSums", "cos", "crossprod", "cumsum", "diff", "digamma",
  "dim", "drop", "exp", "expm1", "gamma", "ifelse", "is.finite", "is.na", "length", "lfactorial",
  "lgamma", "list", "log", "log10", "log1p", "log2", "matrix", "max", "mean", "min", "ncol", "NCOL",
  "nrow", "NROW", "numeric", "pmax", "pmin", "rep", "rev", "rowMeans", "rowSums", "seq",
  "seq_along", "seq_len", "sin", "sqrt", "sum", "t", "tan", "tanh", "unname", "[[<-", "$<-",
  "lapply", "Reduce", "sapply",
  paste0("d", names(distributions)), paste0("p", names(distributions))
)

# A loop over single elements would take a trip to the device for each.
most_short_reads <- 100

# Gives admit(x, name), which is what the function sees in the place of `x`.
admitter <- function(resident, is_recording) {
  # The arrays that hold the user's own numbers.
  given <- resident$arrays
  admit <- function(x, name = NULL) {
    if (is.function(x)) {
      return(admit_function(x, name))
    }
    if (!is.object(x) && is_long_data(x)) {
      x <- uploaded(resident, x)
      given <<- c(given, list(x))
    }
    if (is_admissible(x)) x else doubt_residence()
  }
  admit_function <- function(f, name) {
    if (is_users_function(f)) {
      return(admitted_copy(code_known_as(f, resident$code) %||% doubt_residence(), admit))
    }
    names <- c(resident_syntax, resident_functions, names(guarded))
    name <- standard_name_of(f, c(intersect(name, names), names))
    if (is.null(name)) {
      return(function(...) doubt_residence())
    }
    if (name %in% resident_syntax) f else guarded[[name]] %||% version_for_data(name, is_recording)
  }
  # A recording follows a run with plain parameters at its point, which has looked at such numbers.
  is_rounded <- function(x) {
    !is_recording && is_gpu_array(x) && is.double(x) && !any(vapply(given, cpp_is_unchanged, NA, x))
  }
  guarded <- c(
    admitting_versions(admit), indexing_versions(admit, is_rounded, is_recording),
    comparing_versions(is_rounded, is_recording)
  )
  if (is_recording) watch_code(resident$code)
  admit
}

is_admissible <- function(x) {
  if (is_gpu_array(x)) {
    return(element_type(x) != "float")
  }
  known <- c("data.frame", "tbl_df", "tbl", "factor", "ordered")
  is_recorded(x) || (is.null(x) || is.atomic(x) || is.list(x)) && all(oldClass(x) %in% known)
}

watch_code <- function(code) {
  for (part in code) {
    seen <- c(part$values, Filter(is_users_function, part$functions))
    for (k in seq_along(seen)) following$watch(names(seen)[[k]], environment(part$f), seen[[k]])
  }
}

# Nothing is looked at, or sent to the device, before it is used.
admitted_copy <- function(code, admit) {
  layer <- function(parent, variables) {
    home <- new.env(parent = parent)
    bind <- function(name, x) delayedAssign(name, admit(x, name), assign.env = home)
    Map(bind, names(variables), variables)
    home
  }
  home <- layer(layer(globalenv(), code$functions), code$values)
  as.function(c(formals(code$f), list(body(code$f))), home)
}

# It takes device arrays, and recorded vectors too if it `is_recording`.
version_for_data <- function(name, is_recording) {
  has_version <- name %in% version_names
  for_arrays <- if (has_version) device_version(name) else own_function(name)
  if (!is_recording || !name %in% recorded_names()) {
    return(for_arrays)
  }
  for_records <- recorded_version(name)
  if (!has_version || name %in% followed_functions) {
    return(for_records)
  }
  function(...) if (cpp_has_recorded(list(...))) for_records(...) else for_arrays(...)
}

# The functions that take data out of lists and packages, or that would copy them to the host.
admitting_versions <- function(admit) {
  list(
    `$` = function(x, name) admit(do.call(`$`, list(x, as.character(substitute(name))))),
    with = function(data, expr) {
      if (!is.list(data)) doubt_residence()
      code <- substitute(expr)
      used <- unclass(data)[names(data) %in% all.names(code)]
      eval(code, lapply(used, admit), parent.frame())
    },
    `::` = function(pkg, name) {
      name <- as.character(substitute(name))
      admit(getExportedValue(as.character(substitute(pkg)), name), name)
    },
    as.vector = function(x) if (is_gpu_array(x)) bare(x) else as.vector(x),
    as.matrix = function(x) if (is_gpu_array(x) && is.matrix(x)) x else admit(as.matrix(x))
  )
}

indexing_versions <- function(admit, is_rounded, is_recording) {
  extract <- version_for_data("[", is_recording)
  short_reads <- 0
  counted <- function(part, whole) {
    is_short <- is_gpu_array(whole) && is_long_data(whole) && !is_recorded(part) &&
      length(part) < least_resident_length
    short_reads <<- short_reads + is_short
    if (short_reads > most_short_reads) doubt_residence() else part
  }
  list(
    `[` = function(x, ...) {
      if (is.list(x)) {
        return(admit(x[...]))
      }
      index <- if (...length() > 0 && !missing(..1)) ..1
      check_index_of_data(x, index, is_rounded(index))
      if (...length() == 1 && is_lookup(x, index)) x <- lookup_table(x, index)
      counted(extract(x, ...), x)
    },
    `[[` = function(x, ...) if (is.list(x)) admit(x[[...]]) else counted(x[[...]], x)
  )
}

lookup_table <- function(x, index) {
  if (is_recorded(x)) unname(x) else gpu_array(unname(x), device = cpp_array_device(index))
}

# R truncates an index, and a look-up has lost its names.
check_index_of_data <- function(x, index, is_rounded) {
  is_by_name <- is.character(index) && is_gpu_array(x) && is.null(dim(x))
  if (is_by_name || is_rounded && !isTRUE(all(index == trunc(index)))) doubt_residence()
}

comparing_versions <- function(is_rounded, is_recording) {
  sapply(c("==", "!=", "<", "<=", ">", ">="), function(name) {
    function(e1, e2) {
      if (is_rounded(e1) || is_rounded(e2)) check_clear_of_ties(e1, e2)
      version_for_data(name, is_recording)(e1, e2)
    }
  })
}

# A device's log() or sum may differ from R's in the last bit, which decides a comparison of nearly
# equal numbers. Whole numbers that are equal owe nothing to that.
check_clear_of_ties <- function(a, b) {
  is_near <- abs(a - b) < 1e-12 * (1 + abs(b))
  if (any(is_near & (a != b | a != trunc(a)), na.rm = TRUE)) doubt_residence()
}
