//! Files in, dialogues and labelled examples out.
