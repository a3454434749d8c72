# Finds a kernel among tokens, and reads its parameters.

kernel_types <- c("double", "float", "int", "uint", "long", "ulong", "char", "uchar")

# What every work-item of a group must reach.
barrier_pattern <- "^(barrier|wait_group_events|(async_work|work|sub)_group_[a-z_]+)$"

# A list for each function that is defined. `body_at` is the row of its brace in `tokens`.
find_functions <- function(tokens) {
  rows <- which(tokens$directive == 0)
  text <- tokens$text[rows]
  depth <- nesting(text, "{", "}")
  braces <- partners(text, "{", "}")
  parentheses <- partners(text)
  ends <- c(0, which((text == ";" & depth == 0) | (text == "}" & depth == 1)))
  functions <- lapply(which(text == "{" & depth == 1 & !is.na(braces)), function(body) {
    whole_head <- between(max(ends[ends < body]), body)
    head <- whole_head[!is_in_attribute(text[whole_head])]
    close <- head[length(head)]
    open <- parentheses[close]
    if (!isTRUE(text[close] == ")" && open > head[1])) {
      return(NULL)
    }
    first_open <- head[[match("(", text[head])]]
    list(
      name = text[[open - 1]], body_at = rows[[body]],
      head = text[whole_head], parameters = text[head[head > open & head < close]],
      body = text[between(body, braces[[body]])],
      has_directives = rows[[body]] - rows[[first_open]] != body - first_open
    )
  })
  functions <- Filter(Negate(is.null), functions)
  setNames(functions, vapply(functions, `[[`, "", "name"))
}

read_signature <- function(tokens, name) {
  functions <- find_functions(tokens)
  aliases <- type_aliases(tokens)
  is_kernel <- function(f) any(expand_aliases(f$head, aliases) %in% c("kernel", "__kernel"))
  kernel <- choose_kernel(Filter(is_kernel, functions), name)
  if (kernel$has_directives) {
    stop_input("The head of kernel `", kernel$name, "` must not depend on an `#if`.")
  }
  bodies <- c(lapply(functions, `[[`, "body"), macro_bodies(tokens))
  list(
    name = kernel$name, body_at = kernel$body_at,
    is_called = kernel$name %in% unlist(bodies[names(bodies) != kernel$name]),
    parameters = read_parameters(kernel$parameters, aliases),
    has_barriers = any(grepl(barrier_pattern, words_reached(kernel$body, bodies))),
    group = required_group(expand_aliases(kernel$head, aliases))
  )
}

choose_kernel <- function(kernels, name) {
  names <- names(kernels)
  if (length(kernels) == 0) {
    stop_input(
      "Found no function in `source` that is marked `__kernel`. Its head must not come from a ",
      "macro, and each branch of an `#if` must close the braces that it opens."
    )
  }
  if (is.null(name) && length(unique(names)) > 1) {
    stop_input("`source` has the kernels ", name_list(names), ". Choose one with `name`.")
  }
  name <- name %||% names[[1]]
  if (!name %in% names) {
    stop_input("`name` is \"", name, "\", but the kernels in `source` are ", name_list(names), ".")
  }
  if (sum(names == name) > 1) stop_input("`source` defines the kernel `", name, "` twice.")
  kernels[[name]]
}

# The words of a body, and of all the functions and macros that it leads to.
words_reached <- function(words, bodies) {
  is_used <- names(bodies) %in% words
  if (!any(is_used)) {
    return(words)
  }
  words_reached(union(words, unlist(bodies[is_used])), bodies[!is_used])
}

required_group <- function(head) {
  at <- match("reqd_work_group_size", head)
  if (is.na(at)) {
    return(NULL)
  }
  words <- setdiff_all(head[between(at + 1, partners(head)[[at + 1]])], c("(", ")", ","))
  if (length(words) != 3 || !all(grepl("^[1-9][0-9]*[uU]?$", words))) {
    stop_input("`reqd_work_group_size` must be given three plain numbers. Or use `.local`.")
  }
  as.numeric(sub("[uU]", "", words))
}

# As setdiff(), but with repeats.
setdiff_all <- function(x, y) {
  x[!x %in% y]
}

# Columns for src/r_user_kernel.cpp.
read_parameters <- function(text, aliases) {
  if (identical(text, "void")) text <- character()
  edges <- if (length(text) > 0) c(0, outer_commas(text), length(text) + 1)
  rows <- lapply(seq_along(edges)[-1], function(i) {
    read_parameter(text[between(edges[[i - 1]], edges[[i]])], aliases)
  })
  columns <- list(name = "", role = "", type = "", width = 0L)
  Map(function(column, like) vapply(rows, `[[`, like, column), names(columns), columns)
}

read_parameter <- function(text, aliases) {
  declared <- paste(text, collapse = " ")
  brackets <- match("[", text, length(text) + 1)
  name <- text[brackets - 1]
  words <- c(text[between(0, brackets - 1)], rep("*", sum(text == "[")))
  # A `const` beside a typedef of a pointer is the pointer's, and beside a macro it is the target's.
  is_hidden_pointer <- !"*" %in% words && "const" %in% words
  words <- sub("^__", "", expand_aliases(words, aliases))
  stars <- which(words == "*")
  target <- words[between(0, min(stars, length(words) + 1))]
  qualifiers <- c("global", "local", "constant", "private", "const", "volatile")
  type <- read_type(setdiff_all(target, qualifiers))
  if (is.null(type) || !isTRUE(is_identifier(name)) || length(stars) > 1 - is_hidden_pointer) {
    stop_input(
      "R cannot pass the parameter `", declared, "`. Use ", name_list(kernel_types), ", a vector ",
      "of 2 to 4 of them, or a pointer to one of these. A type's name must have one definition."
    )
  }
  c(list(name = name, role = parameter_role(target, length(stars) > 0)), type)
}

parameter_role <- function(target, is_pointer) {
  if (!is_pointer) {
    "value"
  } else if ("local" %in% target) {
    "local"
  } else if (any(c("const", "constant") %in% target)) {
    "input"
  } else {
    "output"
  }
}

read_type <- function(words) {
  base <- setdiff_all(words, c("signed", "unsigned", if ("long" %in% words) "int"))
  if (length(base) == 0 && length(words) > 0) base <- "int"
  whole <- paste0(if ("unsigned" %in% words) "u", paste(base, collapse = " "))
  type <- sub("[234]$", "", whole)
  if (type %in% kernel_types) {
    list(type = type, width = if (type == whole) 1L else as.integer(substring(whole, nchar(whole))))
  }
}

declared_types <- function(parameters) {
  width <- ifelse(parameters$width > 1, parameters$width, "")
  paste0(parameters$type, width, ifelse(parameters$role == "value", "", "*"))
}
