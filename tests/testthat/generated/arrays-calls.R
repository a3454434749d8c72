# Turns a recipe into two programs: one with device arrays, and one in base R alone.

home_of <- function(name) {
  exports <- function(package) exists(name, paste0("package:", package), inherits = FALSE)
  Find(exports, c("base", "stats", "utils", "graphics", "methods"))
}

own_function <- function(name) getExportedValue(home_of(name), name)

without_gpubase <- list2env(sapply(gpubase:::mask_names, own_function), parent = globalenv())

spelling_of <- function(name) {
  from <- function(package) call("::", as.name(package), as.name(name))
  one_of(
    as.name(name), from(home_of(name)), from("gpubase"),
    weights = c(6, 1, 2 * name %in% mask_names)
  )
}

# The same code for an R that does not have gpubase.
in_base_r <- function(code) {
  if (!is.call(code) || identical(code[[1]], quote(`function`)) && !is.call(code[[3]])) {
    return(code)
  }
  if (identical(code[[1]], quote(`::`)) && identical(code[[2]], quote(gpubase))) {
    return(call("::", as.name(home_of(as.character(code[[3]]))), code[[3]]))
  }
  if (is.name(code[[1]]) && as.character(code[[1]]) %in% c("gpu_array", "gpu_accelerate")) {
    return(in_base_r(code[[2]]))
  }
  for (k in seq_along(code)) if (is.call(code[[k]])) code[[k]] <- in_base_r(code[[k]])
  code
}

draw_arguments <- function(recipe) {
  drawn <- new.env(parent = globalenv())
  values <- lapply(names(recipe), function(name) {
    assign(sub("^[.]", "", name), eval(recipe[[name]], drawn), drawn)
  })
  Filter(function(value) !identical(value, absent), setNames(values, names(recipe)))
}

is_data <- function(x) is.atomic(x) && !is.null(x) && !is.character(x) && !is.object(x)

succeeds <- function(code) {
  tryCatch(is.list(list(suppressWarnings(eval(code, globalenv())))), error = function(error) FALSE)
}

# Code that makes the value, perhaps with a class, and perhaps on the device, where it may be
# pending. The class is set before the move or after it. What gpu_array() refuses stays in R.
input_code <- function(value, is_resident, may_dress, in_floats) {
  if (is.list(value) && !is.object(value)) {
    parts <- lapply(value, input_code, is_resident && flag(), FALSE, in_floats)
    return(as.call(c(quote(list), parts)))
  }
  if (is_data(value)) data_code(value, is_resident, may_dress, in_floats) else value
}

data_code <- function(value, is_resident, may_dress, in_floats) {
  dressing <- if (may_dress && chance(0.2)) dressing_for(value)
  dressed <- function(code) do.call(substitute, list(dressing, list(x = code)))
  type <- if (all(in_floats, is.double(value))) "float"
  moved <- function(code) if (is_resident) as.call(c(quote(gpu_array), list(code), type)) else code
  if (is.null(dressing) || !succeeds(dressed(value))) {
    is_pending <- is.numeric(value) && chance(0.2)
    return(if (is_pending) call("*", moved(value), 1L) else moved(value))
  }
  keeps_class <- as.character(dressing[[1]])[[1]] %in% c("as.table", "factor")
  code <- if (keeps_class && flag()) dressed(moved(value)) else moved(dressed(value))
  if (succeeds(code)) code else dressed(value)
}

# Leading arguments that are in their places may lose their names, and the rest may be in any order.
arranged <- function(arguments, name) {
  method <- utils::getS3method(name, "default", TRUE, asNamespace("stats"))
  usage <- args(if (is.null(method)) own_function(name) else method)
  formal <- if (!is.null(usage)) names(formals(usage))
  labels <- names(arguments)
  in_place <- cumprod(labels == c(formal, character(length(labels)))[seq_along(labels)]) == 1
  is_unnamed <- startsWith(labels, ".") | in_place & seq_along(labels) <= pick(c(0, 1, 2, 9, 9))
  names(arguments)[is_unnamed] <- ""
  named <- arguments[!is_unnamed]
  c(arguments[is_unnamed], if (chance(0.2)) named[sample.int(length(named))] else named)
}

# These put the code of their arguments into their results, which do.call() would fill with values.
quoting <- c("as.data.frame", "hist", "table", "replicate")

call_of <- function(f, arguments, name) {
  direct <- as.call(c(f, arguments))
  if (any(!nzchar(as.character(arguments))) || name %in% quoting) {
    return(direct)
  }
  one_of(
    direct,
    call("do.call", if (flag()) f else name, as.call(c(quote(list), arguments))),
    call("[[", as.call(c(quote(Map), f, lapply(arguments, function(x) call("list", x)))), 1),
    if (names(arguments)[[1]] == "" && !any(names(arguments) %in% c("X", "FUN"))) {
      call("[[", as.call(c(quote(lapply), call("list", arguments[[1]]), f, arguments[-1])), 1)
    } else {
      direct
    },
    weights = c(7, 1, 1, 1)
  )
}

way_of_calling <- function(name, arguments, variables) {
  # These ask is.vector(), so they take an array only as their versions.
  needs_version <- name %in% c("mahalanobis", "rle")
  f <- if (needs_version) as.name(name) else spelling_of(name)
  inner <- function() call_of(f, arguments, name)
  as_function <- function() {
    code <- str2lang(paste0("function(", toString(variables), ") NULL"))
    code[[3]] <- inner()
    as.call(c(call("gpu_accelerate", code), lapply(variables, as.name)))
  }
  one_of(
    inner(), call("gpu_accelerate", call("{", inner())), as_function(),
    as.call(c(call("gpu_accelerate", f), arguments)),
    weights = if (name %in% version_names) c(!needs_version, 4, 4, 1) else c(6, 2, 2, 0.5)
  )
}

is_large <- function(x) is.numeric(x) && any(is.finite(x) & abs(x) > 1e4)

held_by_floats <- function(x) {
  if (is.double(x) && !is.object(x)) round(x * 1024) / 1024 else x
}

draw_case <- function(name) {
  repeat {
    values <- draw_arguments(recipes[[name]])
    has_data <- vapply(values, function(x) any(rapply(list(x), is_data)), NA)
    if (any(has_data)) break
  }
  in_floats <- chance(0.15) && !any(rapply(values, is_large))
  if (in_floats) values <- rapply(values, held_by_floats, how = "replace")
  # Options are mostly R values, and the first of the data is mostly an array.
  is_option <- lengths(values) == 1 & cumsum(has_data) > 1
  is_resident <- has_data & runif(length(values)) < base::ifelse(is_option, 0.15, 0.7)
  # all.equal() sees the class of an array unless that is its first argument.
  if (!any(is_resident) || name == "all.equal") is_resident[has_data][[1]] <- TRUE
  inputs <- Map(input_code, values, is_resident, !is_option & name != "all.equal", in_floats)
  if ("qr" %in% names(inputs)) inputs$qr <- call("qr", inputs$qr)
  is_variable <- has_data & (is_resident | !is_option)
  variables <- paste0("a", seq_len(sum(is_variable)))
  arguments <- replace(inputs, is_variable, lapply(variables, as.name))
  arguments[vapply(arguments, identical, NA, quote(empty))] <- alist(, )[1]
  program <- c(
    unname(Map(function(to, code) call("<-", as.name(to), code), variables, inputs[is_variable])),
    way_of_calling(name, arranged(arguments, name), variables)
  )
  list(
    name = name, values = values, program = program, reference = lapply(program, in_base_r),
    in_floats = in_floats, has_raw = any(rapply(values, is.raw)),
    has_class = any(rapply(lapply(inputs[has_data], function(code) {
      is.object(suppressWarnings(eval(in_base_r(code), without_gpubase)))
    }), identity)) && !"qr" %in% names(inputs)
  )
}
