//! A stand-in for SAP Gateway.
