/* Empty: prelude.h has what the headers need from it. */
